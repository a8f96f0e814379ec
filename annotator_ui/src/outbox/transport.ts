import { getCurrentAccount, useSession } from "../session/session";
import { createFrameSource } from "../shared/annotations/frameSource";
import { api, ApiError, getSequenceParams, getTrackParams, unwrapResponse } from "../shared/api/client";
import { cancelJob } from "../shared/api/jobs";
import { getSequenceQuery, queryClient } from "../shared/api/queries";
import type { Job } from "../shared/api/types";
import { subtractMask, unionMasks } from "../shared/masks/algebra";
import { EMPTY_MASK } from "../shared/masks/mask";
import { encodeRle } from "../shared/masks/rle";
import { isFrameOperation, type OutboxEntry, type PendingDrawing } from "./entry";
import type { EditResult, Transport } from "./outbox";
import { requestSegmentation } from "./segmentation";

const TIMEOUT_MILLISECONDS = 60_000;
const UNVERSIONED_TYPES = ["delete_track", "mark_outside", "merge_tracks"];

/** The propagation jobs that this tab has started, by edit key. */
const propagationJobs = new Map<string, Job>();

function requireSignIn(): void {
  if (useSession.getState().isLocked) throw new ApiError("You are not signed in", 401);
}

/** Returns `entry` with the mask that results from applying `pending`. */
async function resolvePending(entry: OutboxEntry, pending: PendingDrawing): Promise<OutboxEntry> {
  requireSignIn();
  const sequence = await queryClient.fetchQuery({ ...getSequenceQuery(entry.sequenceId), retry: false });
  const [[operation], [patch]] = [entry.operations, entry.patches];
  const { frame, trackId } = patch;
  const { prompts, provisionalBase, lockedPixels } = pending;
  let mask = patch.change?.mask ?? EMPTY_MASK;
  if (provisionalBase) {
    const shapes = await createFrameSource(sequence).fetchShapes(
      frame,
      AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    );
    const shape = shapes.find((candidate) => candidate.trackId === trackId);
    const storedMask = shape?.unclippedMask ?? shape?.mask ?? EMPTY_MASK;
    mask = subtractMask(
      unionMasks(storedMask, subtractMask(mask, provisionalBase)),
      subtractMask(provisionalBase, mask),
    );
  }
  for (const prompt of prompts) mask = await requestSegmentation(sequence, frame, trackId, mask, prompt);
  mask = subtractMask(mask, lockedPixels);
  if (operation.type === "add_track" && mask.area === 0)
    throw new ApiError("The model found no object there", 400);
  const change = {
    ...patch.change,
    mask,
    provisional: false,
    ...(patch.change?.unclippedMask && { unclippedMask: mask }),
    ...(patch.change?.box && { box: mask.bounds }),
  };
  return {
    ...entry,
    operations: [isFrameOperation(operation) ? { ...operation, rle: encodeRle(mask, sequence) } : operation],
    patches: [{ ...patch, change }],
    pending: undefined,
    rebased: provisionalBase !== undefined,
  } as OutboxEntry;
}

async function sendEntry(entry: OutboxEntry): Promise<EditResult> {
  requireSignIn();
  const { key, operations, sequenceId, propagation } = entry;
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  if (propagation) {
    const { trackId, ...request } = propagation;
    const job = await unwrapResponse(
      api.POST("/api/tracks/{track_id}/follow", {
        ...getTrackParams(trackId),
        body: { ...request, key },
        signal,
      }),
    );
    propagationJobs.set(key, job);
    return { revision: 0, frames: [], track_ids: [], added_track_id: null, job };
  }
  const [firstOperation] = operations;
  if (firstOperation.type === "revert") await cancelPropagation(firstOperation.key);
  // Another tab can sign in as a different user at any time. The server then rejects the mismatched
  // `author_id`.
  const edit = { key, operations, author_id: getCurrentAccount().id, ...getClientState(entry) };
  return unwrapResponse(
    api.POST("/api/sequences/{sequence_id}/edits", { ...getSequenceParams(sequenceId), body: edit, signal }),
  );
}

/**
 * Cancels the job that is writing the edit `key`, if there is one, so that an undo removes all of its frames.
 */
async function cancelPropagation(key: string): Promise<void> {
  const job = propagationJobs.get(key);
  if (!job) return;
  await cancelJob(job).catch((error: ApiError) => {
    if (error.isRetryable) throw error; // Any other error means that the job has already ended.
  });
  propagationJobs.delete(key);
}

function getClientState({ client, operations }: OutboxEntry) {
  if (client) return { seen_revision: client.seenRevision, own_key_prefix: client.keyPrefix };
  // An entry of version 0.1.0 has no `seenRevision`, so it may delete only its author's work without a
  // conflict.
  return UNVERSIONED_TYPES.includes(operations[0].type) ? { seen_revision: 0, own_key_prefix: "" } : {};
}

export const serverTransport: Transport = { resolvePending, sendEntry };
