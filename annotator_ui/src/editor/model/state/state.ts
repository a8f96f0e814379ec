import type { Shape } from "../../../shared/annotations/shapes";
import type { Job, QueueItem, Schemas, Track } from "../../../shared/api/types";
import type { Viewport } from "../../../shared/rendering/viewport";
import type { ToolName } from "./tool";

/** A frame whose image and shapes have loaded, with this tab's unsent edits applied. */
export interface DisplayedFrame {
  frame: number;
  image: ImageBitmap;
  shapes: readonly Shape[];
}

export interface EditorState {
  /** The requested frame. `displayedFrame` differs from it while it is loading. */
  frame: number;
  displayedFrame: DisplayedFrame | null;
  frameError: string | null;
  isPlaying: boolean;
  viewport: Viewport;

  /** The project is part of the state, because its classes can change while the editor is open. */
  project: Schemas["ProjectView"];
  activeUsers: readonly Schemas["UserSummary"][];
  tracks: ReadonlyMap<number, Track>;
  selectedTrackId: number | null;
  newClassId: number;
  hiddenTrackIds: ReadonlySet<number>;
  lockedTrackIds: ReadonlySet<number>;
  isSolo: boolean;

  tool: ToolName;
  /** If true, the current tool has an unsaved gesture. */
  isToolBusy: boolean;
  /** The operation for which the user must select a second track, or null. */
  pairingMode: "merge" | "swap" | null;
  /**
   * A merge of tracks of different classes that awaits confirmation. `classId` is the merged track's class.
   */
  unconfirmedMerge: { trackId: number; otherId: number; classId: number } | null;
  undoLabel: string | null;
  redoLabel: string | null;

  queueItem: QueueItem | null;
  isQueueEmpty: boolean;
  /** The track, frame and position of the comment that is being written, or null. */
  commentAnchor: { trackId: number; frame: number; x: number; y: number } | null;
  jobs: readonly Job[];
  isSheetOpen: boolean;
  dialog: "help" | "history" | null;
}

/** The name of an `EditorState` field that holds the ids of the tracks with that flag. */
export type TrackFlag = "hiddenTrackIds" | "lockedTrackIds";
