import { throttle } from "es-toolkit";
import { useState } from "react";
import type { Shape } from "../../../shared/annotations/shapes";
import { areMasksEqual, type Mask } from "../../../shared/masks/mask";

export interface SheetCellData {
  frame: number;
  shape: Shape;
}

/** A cell counts as viewed once its image and its current mask have been displayed for this long. */
export const MIN_DISPLAY_MILLISECONDS = 400;
const RENDER_INTERVAL_MILLISECONDS = 100;

export const areNullableMasksEqual = (a: Mask | null, b: Mask | null) =>
  a === b || (a !== null && b !== null && areMasksEqual(a, b));

/**
 * Records the masks that the user has viewed. Updates are throttled, because each cell reports separately.
 */
export function useViewedCells() {
  const [masksByFrame, setMasksByFrame] = useState<ReadonlyMap<number, Mask | null>>(new Map());
  const [markViewed] = useState(() => {
    const reportedMasks = new Map<number, Mask | null>();
    const publishMasks = throttle(
      () => setMasksByFrame(new Map(reportedMasks)),
      RENDER_INTERVAL_MILLISECONDS,
    );
    return (frame: number, mask: Mask | null) => {
      reportedMasks.set(frame, mask);
      publishMasks();
    };
  });
  const isViewed = ({ frame, shape }: SheetCellData) => {
    const viewedMask = masksByFrame.get(frame);
    return viewedMask !== undefined && areNullableMasksEqual(viewedMask, shape.mask);
  };
  return { isViewed, markViewed };
}
