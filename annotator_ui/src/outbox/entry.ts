import type { ShapePatch } from "../shared/annotations/patches";
import type { SegmentationPrompt } from "../shared/annotations/prompts";
import type { Operation } from "../shared/api/types";
import type { Mask } from "../shared/masks/mask";

/** The inputs of a mask that is computed immediately before its entry is sent. */
export interface PendingDrawing {
  /** The prompts that the model has not processed yet. They are applied to the entry's mask in order. */
  prompts: readonly SegmentationPrompt[];
  /**
   * The gesture's initial mask, if that was provisional. The gesture's difference from it is applied to the
   * stored mask.
   */
  provisionalBase?: Mask;
  /** The pixels of locked neighbors, which are subtracted from the result. */
  lockedPixels: Mask;
}

/**
 * One edit that the server has not stored yet. Fields that entries of version 0.1.0 lack must stay optional.
 */
export interface OutboxEntry {
  key: string;
  /** Entries are sent in ascending order of this value. */
  order: number;
  sequenceId: number;
  label: string;
  /** The list is empty for a propagation request. */
  operations: Operation[];
  patches: ShapePatch[];
  /** The values that are sent as `seen_revision` and `own_key_prefix`. */
  client?: { seenRevision: number; keyPrefix: string | null };
  /**
   * The temporary negative id and the class of the track that this entry creates. Later entries refer to that
   * id.
   */
  newTrack?: { id: number; classId: number };
  /** The class of the track that this entry edits, if the server rejected the creation of that track. */
  unsavedClassId?: number;
  pending?: PendingDrawing;
  /** If true, the mask was computed from the stored mask, so it lacks the strokes of rejected entries. */
  rebased?: boolean;
  /** A request for a job that propagates a track. The job stores its edit under this entry's key. */
  propagation?: { trackId: number; frame: number; direction: "forward" | "backward" };
  /** The reason that the entry is not being sent. The entry is kept until its author saves or discards it. */
  rejectionReason?: string;
  /** If true, the failure was not caused by the edit's content, so the entry is kept for a manual retry. */
  isDeadLettered?: boolean;
}

const FRAME_OPERATIONS = ["set_mask", "approve", "set_ignore", "set_box", "add_track"] as const;

/** An operation that contains a mask or a box for one frame. */
export type FrameOperation = Extract<Operation, { type: (typeof FRAME_OPERATIONS)[number] }>;

export const isFrameOperation = (operation?: Operation): operation is FrameOperation =>
  FRAME_OPERATIONS.some((type) => type === operation?.type);

/** Returns true if the entry contains a mask or a box that the user drew. */
export const isDrawing = ({ operations: [operation] }: Pick<OutboxEntry, "operations">): boolean =>
  isFrameOperation(operation) && operation.type !== "approve";

/**
 * Returns the ids of the existing tracks that the entry edits. An id is negative until the server creates the
 * track.
 */
export function getTrackIds({ operations, propagation }: OutboxEntry): number[] {
  const trackIds = operations.flatMap((operation) => [
    ...("track_id" in operation ? [operation.track_id] : []),
    ...("other_id" in operation ? [operation.other_id] : []),
  ]);
  return propagation ? [...trackIds, propagation.trackId] : trackIds;
}

/** Returns `entry` with only the operations, and their patches, whose index satisfies `isIncluded`. */
export function filterOperations(entry: OutboxEntry, isIncluded: (index: number) => boolean): OutboxEntry {
  return {
    ...entry,
    operations: entry.operations.filter((_, index) => isIncluded(index)),
    patches: entry.patches.filter((_, index) => isIncluded(index)),
  };
}

export function mapTrackIds(entry: OutboxEntry, mapId: (id: number) => number): OutboxEntry {
  return {
    ...entry,
    operations: entry.operations.map((operation) => ({
      ...operation,
      ...("track_id" in operation && { track_id: mapId(operation.track_id) }),
      ...("other_id" in operation && { other_id: mapId(operation.other_id) }),
    })),
    patches: entry.patches.map((patch) => ({ ...patch, trackId: mapId(patch.trackId) })),
    propagation: entry.propagation && { ...entry.propagation, trackId: mapId(entry.propagation.trackId) },
  };
}
