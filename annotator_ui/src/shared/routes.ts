export const getProjectPath = (id: number, ...segments: (string | number)[]) =>
  ["/projects", id, ...segments].join("/");

/**
 * The frame and track at which the editor opens. `initialView` opens the track's contact sheet, zooms to its
 * object, goes to its first unresolved comment, or starts the review queue.
 */
export interface EditorLocation {
  frame: number;
  trackId: number | null;
  initialView?: "sheet" | "object" | "comments" | "queue";
}

export function getSequencePath(id: number, editorLocation?: EditorLocation): string {
  if (!editorLocation) return `/sequences/${id}`;
  const { frame, trackId, initialView } = editorLocation;
  return `/sequences/${id}?frame=${frame}&track=${trackId}${initialView ? `&open=${initialView}` : ""}`;
}

export function parseEditorLocation(): EditorLocation {
  const query = new URLSearchParams(location.search);
  const initialView = (query.get("open") ?? undefined) as EditorLocation["initialView"];
  return { frame: Number(query.get("frame")) || 0, trackId: Number(query.get("track")) || null, initialView };
}
