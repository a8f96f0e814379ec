import type { SegmentationPrompt } from "../shared/annotations/prompts";
import { api, unwrapResponse } from "../shared/api/client";
import type { Sequence } from "../shared/api/types";
import { areMasksEqual, type Mask } from "../shared/masks/mask";
import { getCorners } from "../shared/masks/rect";
import { decodeRle, encodeRle } from "../shared/masks/rle";

// This exceeds the server's timeout for a worker, so that the server's error message is received.
const TIMEOUT_MILLISECONDS = 90_000;

/** Caches requests by prompt, so that the outbox reuses a request that the tool sent during the gesture. */
const requestCache = new WeakMap<SegmentationPrompt, { mask: Mask; response: Promise<Mask> }>();

/**
 * Requests the model's refinement of `mask` with `prompt`. A `trackId` below 1 means that no track is stored
 * yet.
 */
export async function requestSegmentation(
  sequence: Sequence,
  frame: number,
  trackId: number,
  mask: Mask,
  prompt: SegmentationPrompt,
): Promise<Mask> {
  const { clicks, box } = prompt;
  if (mask.area === 0 && !box && !clicks.some(({ positive }) => positive)) return mask;
  const cachedRequest = requestCache.get(prompt);
  if (cachedRequest && areMasksEqual(cachedRequest.mask, mask)) return cachedRequest.response;
  const response = unwrapResponse(
    api.POST("/api/sequences/{sequence_id}/frames/{frame}/segment", {
      params: { path: { sequence_id: sequence.id, frame } },
      body: {
        clicks: [...clicks],
        box: box && getCorners(box),
        track_id: trackId > 0 ? trackId : null,
        rle: encodeRle(mask, sequence),
      },
      signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    }),
  ).then(({ rle }) => decodeRle(rle, sequence.height));
  requestCache.set(prompt, { mask, response });
  response.catch(() => requestCache.delete(prompt));
  return response;
}
