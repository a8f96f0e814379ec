import { expect, test } from "vitest";
import { interpolateGaps } from "./gaps";

const createFrameBox = (frame: number) => ({ frame, box: { x0: frame, y0: 0, x1: frame + 10, y1: 10 } });

test("interpolates boxes only in short gaps, and only in frames of the sequence", () => {
  const evenFrames = Array.from({ length: 20 }, (_, index) => 2 * index);
  expect(interpolateGaps(evenFrames, [0, 2, 10, 30].map(createFrameBox))).toEqual(
    [4, 6, 8].map(createFrameBox),
  );
});
