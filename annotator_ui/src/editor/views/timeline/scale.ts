import { clampValue } from "../../../shared/masks/rect";

/** The visible range of frame indices, which the timeline maps to `width` CSS pixels. */
export interface TimelineScale {
  start: number;
  length: number;
  width: number;
}

const MIN_VISIBLE_FRAMES = 20;

/** Returns the x coordinate of the left edge of the frame at `index`. */
export const mapIndexToX = ({ start, length, width }: TimelineScale, index: number) =>
  ((index - start) * width) / length;

export const mapXToIndex = ({ start, length, width }: TimelineScale, x: number) =>
  start + (x * length) / width;

export function zoomScale(
  scale: TimelineScale,
  factor: number,
  anchor: number,
  frameCount: number,
): TimelineScale {
  const length = clampValue(scale.length / factor, Math.min(MIN_VISIBLE_FRAMES, frameCount), frameCount);
  const start = anchor - ((anchor - scale.start) * length) / scale.length;
  return { ...scale, length, start: clampValue(start, 0, frameCount - length) };
}

/** Returns the smallest round number of frames between ticks that leaves room for a label. */
export function computeTickStep({ length, width }: TimelineScale): number {
  const minStep = Math.max((length * 56) / width, 1);
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  return [1, 2, 5, 10].map((factor) => factor * magnitude).find((step) => step >= minStep)!;
}
