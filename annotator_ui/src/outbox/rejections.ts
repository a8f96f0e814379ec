import { v4 as uuid } from "uuid";
import type { ApiError } from "../shared/api/client";
import { filterOperations, getTrackIds, isDrawing, type OutboxEntry } from "./entry";

/** The changes to apply to the outbox after the server has rejected an entry. */
export interface RejectionPlan {
  changedEntries: OutboxEntry[];
  removedKeys: string[];
  /** The keys of edits that will never be stored, and so cannot be undone or redone. */
  abandonedKeys: string[];
  /** If true, the entry is not kept as a draft, so the error must be reported immediately. */
  isDropped: boolean;
}

/**
 * Returns the changes to the outbox after `entry` failed with `error`. `entries` is the whole outbox, in
 * order.
 */
export function planRejection(
  entry: OutboxEntry,
  error: ApiError,
  entries: readonly OutboxEntry[],
): RejectionPlan {
  const reverts = findReverts(entry, entries);
  const isUndone = reverts.length % 2 === 1;
  const { conflicts } = error;

  const remainder = conflicts && filterOperations(entry, (index) => !(index in conflicts));
  if (remainder && remainder.operations.length > 0) {
    // The remainder keeps the key, which the server has not stored, so that its undo step stays valid.
    const conflictingEntry = filterOperations(entry, (index) => index in conflicts);
    const keptEntries = isUndone
      ? []
      : [{ ...conflictingEntry, key: uuid(), rejectionReason: error.message }];
    return {
      changedEntries: [remainder, ...keptEntries],
      removedKeys: [],
      abandonedKeys: [],
      isDropped: false,
    };
  }

  const abandonedKeys = [entry, ...reverts].map(({ key }) => key);
  const baseEdit = getBaseEdit(entry);
  const successors = entries
    .filter((candidate) => !candidate.rejectionReason && abandonedKeys.includes(getBaseEdit(candidate) ?? ""))
    .map((successor) => replaceBaseEdit(successor, isUndone ? baseEdit : entry.key));
  const isInvalid = error.status === 400 || (error.status === 404 && entry.operations[0]?.type === "revert");
  if (isUndone || (isInvalid && !isDrawing(entry)))
    return { changedEntries: successors, removedKeys: abandonedKeys, abandonedKeys, isDropped: !isUndone };

  const supersededEntries = entries.filter(
    (candidate) =>
      candidate.rejectionReason && candidate.key === baseEdit && supersedesEntry(entry, candidate),
  );
  const unsavedClassId = findUnsavedClassId(entry, entries);
  return {
    changedEntries: [{ ...entry, rejectionReason: error.message, unsavedClassId }, ...successors],
    removedKeys: [...reverts, ...supersededEntries].map(({ key }) => key),
    abandonedKeys,
    isDropped: false,
  };
}

/** Returns the chain of pending reverts of `entry`: its undo, the redo of that undo, and so on. */
export function findReverts(entry: OutboxEntry, entries: readonly OutboxEntry[]): OutboxEntry[] {
  const reverts: OutboxEntry[] = [];
  for (const candidate of entries) {
    const [operation] = candidate.operations;
    if (operation?.type === "revert" && operation.key === (reverts.at(-1) ?? entry).key)
      reverts.push(candidate);
  }
  return reverts;
}

/**
 * Returns true if `laterEntry`, which is based on `earlierEntry`, makes a draft of `earlierEntry` redundant.
 */
function supersedesEntry(laterEntry: OutboxEntry, earlierEntry: OutboxEntry): boolean {
  const isBoxEntry = ({ operations: [operation] }: OutboxEntry) =>
    operation.type === "set_box" || (operation.type === "add_track" && !operation.rle);
  const isComplete = earlierEntry.operations.length === 1 && !earlierEntry.pending && !laterEntry.rebased;
  return isComplete && isDrawing(laterEntry) && isBoxEntry(laterEntry) === isBoxEntry(earlierEntry);
}

function findUnsavedClassId(entry: OutboxEntry, entries: readonly OutboxEntry[]): number | undefined {
  const [trackId] = getTrackIds(entry);
  return entries
    .filter((candidate) => candidate.newTrack?.id === trackId || getTrackIds(candidate)[0] === trackId)
    .map((candidate) => candidate.newTrack?.classId ?? candidate.unsavedClassId)
    .find((classId) => trackId < 0 && classId !== undefined);
}

function getBaseEdit({ operations: [operation] }: OutboxEntry): string | null {
  return (operation && "base_edit" in operation && operation.base_edit) || null;
}

function replaceBaseEdit(entry: OutboxEntry, base_edit: string | null): OutboxEntry {
  const [firstOperation, ...otherOperations] = entry.operations;
  return "base_edit" in firstOperation
    ? { ...entry, operations: [{ ...firstOperation, base_edit }, ...otherOperations] }
    : entry;
}
