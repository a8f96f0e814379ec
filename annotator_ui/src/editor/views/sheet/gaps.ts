import { findFrameIndex } from "../../../shared/annotations/frameIndex";
import type { Rect } from "../../../shared/masks/mask";
import { createRectFromCorners, getCorners } from "../../../shared/masks/rect";

// A longer gap is more likely a real absence, and linear interpolation would miss the object.
const MAX_GAP_FRAMES = 5;

interface FrameBox {
  frame: number;
  box: Rect;
}

/** Returns the elements of `frames` that lie strictly between `firstFrame` and `lastFrame`. */
export const getFramesBetween = (frames: readonly number[], firstFrame: number, lastFrame: number) =>
  frames.slice(findFrameIndex(frames, firstFrame) + 1, findFrameIndex(frames, lastFrame));

/** Returns linearly interpolated boxes for the short gaps in `trackBoxes`, which must be sorted by frame. */
export function interpolateGaps(frames: readonly number[], trackBoxes: readonly FrameBox[]): FrameBox[] {
  return trackBoxes.slice(1).flatMap((nextBox, index) => {
    const previousBox = trackBoxes[index];
    const missingFrames = getFramesBetween(frames, previousBox.frame, nextBox.frame);
    if (missingFrames.length > MAX_GAP_FRAMES) return [];
    const [startCorners, endCorners] = [getCorners(previousBox.box), getCorners(nextBox.box)];
    return missingFrames.map((frame) => {
      const fraction = (frame - previousBox.frame) / (nextBox.frame - previousBox.frame);
      return {
        frame,
        box: createRectFromCorners(
          startCorners.map(
            (coordinate, axisIndex) => coordinate + fraction * (endCorners[axisIndex] - coordinate),
          ),
        ),
      };
    });
  });
}
