import { useQuery } from "@tanstack/react-query";
import { delay } from "es-toolkit";
import { useEffect } from "react";
import { parseShape } from "../../../shared/annotations/parsing";
import {
  getSheetQuery,
  getTimelineQuery,
  queryClient,
  type SheetPageRequest,
} from "../../../shared/api/queries";
import { computeCrop } from "../../../shared/components/SequenceCrop";
import type { Size } from "../../../shared/masks/mask";
import { findNextTrack } from "../../model/review/worklist";
import { usePreferences } from "../../model/state/preferences";
import { useEditor, useTrack } from "../common/context";
import { useWorklist } from "../common/reviewHooks";
import { computeGridLayout, getCropBounds } from "./layout";

const PREFETCH_DELAY_MILLISECONDS = 500;

export interface SheetPosition {
  trackId: number;
  page: number;
}

/**
 * Returns the next page that needs the user's review: a later page of this track, or the first page of
 * another.
 */
export function useNextPage(
  { trackId, page }: SheetPosition,
  sheetFrames: readonly number[] = [],
): SheetPosition | undefined {
  const editor = useEditor();
  const { sheetSize } = usePreferences();
  const { unfinishedTracks, tracksToReview } = useWorklist();
  const timeline = useQuery(getTimelineQuery(trackId)).data;
  const statesByFrame = new Map(timeline?.frames.map((frame, index) => [frame, timeline.states[index]]));
  const track = useTrack(trackId);
  // A track review covers every mask. Otherwise only pages with unreviewed masks are visited.
  const isReviewingTrack = editor.transitions.canReview && !!track && tracksToReview.includes(track);
  const orderedStates = sheetFrames.map((frame) => statesByFrame.get(frame) ?? " ").join("");
  const start = (page + 1) * sheetSize;
  const skippedCount = orderedStates.slice(start).search(isReviewingTrack ? /\S/ : /[gd]/);
  if (skippedCount >= 0) return { trackId, page: Math.floor((start + skippedCount) / sheetSize) };
  const nextTrack = findNextTrack(
    editor,
    isReviewingTrack && track.state === "in_review" ? tracksToReview : unfinishedTracks,
    trackId,
  );
  return nextTrack && { trackId: nextTrack.id, page: 0 };
}

/**
 * Prefetches the page `request` and its images. The images load sequentially, so that edits are not blocked.
 */
export function usePagePrefetch(
  trackId: number | undefined,
  request: SheetPageRequest,
  { width, height }: Size,
): void {
  const { sequence } = useEditor();
  const requestJson = JSON.stringify(request); // The string is a dependency that compares by value.
  useEffect(() => {
    if (!trackId || width === 0) return;
    const abortController = new AbortController();
    const { signal } = abortController;
    const prefetchPage = async () => {
      await delay(PREFETCH_DELAY_MILLISECONDS, { signal });
      const { cells } = await queryClient.fetchQuery(
        getSheetQuery(trackId, JSON.parse(requestJson) as SheetPageRequest),
      );
      const shapes = cells.map(({ shape }) => parseShape(shape, sequence.height));
      const size = computeGridLayout(shapes, { width, height });
      for (const [index, { frame }] of cells.entries()) {
        const { url } = computeCrop(sequence, frame, getCropBounds(shapes[index]), size);
        await (await fetch(url, { signal, priority: "low" })).blob();
      }
    };
    prefetchPage().catch(() => {}); // A failed prefetch is reported when the page opens.
    return () => abortController.abort();
  }, [sequence, trackId, requestJson, width, height]);
}
