import { queryOptions } from "@tanstack/react-query";
import {
  filterOperations,
  type FrameOperation,
  isFrameOperation,
  type OutboxEntry,
} from "../../outbox/entry";
import { createFrameSource } from "../../shared/annotations/frameSource";
import { IGNORE_TRACK_ID, type Shape } from "../../shared/annotations/shapes";
import { api, unwrapResponse } from "../../shared/api/client";
import type { Mask, Rect } from "../../shared/masks/mask";
import { createRectFromCorners } from "../../shared/masks/rect";
import type { Editor } from "./editor";
import { createTarget } from "./edits/editTargets";

/** The first mask or box of a rejected outbox entry. */
export interface Draft {
  entry: OutboxEntry;
  operation: FrameOperation;
  frame: number;
  /** The id is negative for a track that the server has not created. */
  trackId: number;
  mask: Mask | null;
  box: Rect | null;
}

const TIMEOUT_MILLISECONDS = 30_000;

export function extractDraft(entry: OutboxEntry): Draft | null {
  const [operation] = entry.operations;
  if (!isFrameOperation(operation)) return null;
  const patch = entry.patches.at(0);
  return {
    entry,
    operation,
    frame: operation.frame,
    trackId: "track_id" in operation ? operation.track_id : patch!.trackId,
    mask: patch?.change?.mask ?? null,
    box: "box" in operation && operation.box ? createRectFromCorners(operation.box) : null,
  };
}

/**
 * Returns the query for the stored shapes of the draft's frame, and for its object's lineage since the base
 * version.
 */
export const getDraftContextQuery = ({ sequence }: Editor, { entry, operation, frame, trackId }: Draft) =>
  queryOptions({
    // Queries whose key starts with "track" are refetched whenever a track changes.
    queryKey: ["track", "draft", entry.key, trackId, frame],
    gcTime: 0,
    queryFn: async () => {
      const baseVersion = "base_version" in operation ? operation.base_version : 0;
      const params = { path: { track_id: trackId, frame }, query: { since: baseVersion } };
      // The shapes are fetched first, so that a later move either appears in the lineage or makes the save
      // conflict.
      const shapes = await createFrameSource(sequence).fetchShapes(
        frame,
        AbortSignal.timeout(TIMEOUT_MILLISECONDS),
      );
      const lineage =
        trackId > IGNORE_TRACK_ID
          ? await unwrapResponse(api.GET("/api/tracks/{track_id}/frames/{frame}/lineage", { params }))
          : null;
      return { shapes, lineage };
    },
  });

/**
 * Saves `draft` to `trackId`, replacing `displayedShape`, which is the version that the user compared it
 * with.
 */
export function saveDraftToTrack(
  editor: Editor,
  draft: Draft,
  trackId: number,
  displayedShape: Shape | undefined,
): void {
  const { entry, operation, frame, mask, box } = draft;
  if (!revealDraft(editor, draft, trackId)) return;
  const target = createTarget(frame, trackId, displayedShape);
  if (box) editor.trackEdits.saveBox(target, box);
  else if (operation.type === "approve")
    editor.maskEdits.approveMasks([{ frame, trackId, base: target.base, mask: mask! }]);
  else {
    editor.maskEdits.saveMask(target, "Keep my drawing", mask!, {
      polygons: entry.patches[0].change?.polygons ?? undefined,
      prompts: entry.pending?.prompts,
      isReplacement: !(operation.type === "set_mask" && operation.keep_covered),
    });
  }
  discardDraft(editor, draft);
}

export function saveDraftAsNewTrack(editor: Editor, draft: Draft, classId: number): void {
  const { entry, frame, trackId, mask, box } = draft;
  if (!revealDraft(editor, draft, null)) return;
  // Reusing the temporary id assigns the other drafts of an uncreated track to the new track.
  const newTrack = { classId, id: trackId < 0 ? trackId : undefined };
  const target = { ...createTarget(frame, null, undefined), newTrack };
  if (box) editor.trackEdits.saveBox(target, box);
  else {
    const polygons = entry.patches[0].change?.polygons ?? undefined;
    editor.maskEdits.saveMask(target, "Keep my drawing", mask!, {
      polygons,
      prompts: entry.pending?.prompts,
    });
  }
  discardDraft(editor, draft);
}

/** Removes the draft's operation from its entry, and removes the entry if no operation remains. */
export function discardDraft({ outbox }: Editor, { entry }: Draft): void {
  if (entry.operations.length > 1) outbox.replaceEntry(filterOperations(entry, (index) => index > 0));
  else outbox.discardEntry(entry.key);
}

/** Navigates to the draft's frame and selects `trackId`. Returns false if that track cannot be edited. */
function revealDraft(editor: Editor, { frame }: Draft, trackId: number | null): boolean {
  editor.finishGesture();
  editor.setState({ selectedTrackId: trackId, pairingMode: null });
  editor.player.goToFrame(frame);
  return editor.editTargets.isEditable(trackId);
}
