import { findFrameIndex } from "../../../shared/annotations/frameIndex";
import type { Schemas } from "../../../shared/api/types";
import { formatCssColor, PREVIOUS_MASK_COLOR } from "../../../shared/rendering/colors";
import { drawStateIcon, STATE_ICONS } from "../../../shared/rendering/stateIcons";
import { mapIndexToX, type TimelineScale } from "./scale";

export const ROW_HEIGHT = 22;

const CENTER_Y = ROW_HEIGHT / 2;
/**
 * Maps a frame's state code to the height and color of its bar segment. Reviewed states have the thickest
 * bars.
 */
export const BAR_STYLES: Record<string, [height: number, colour: string]> = {
  b: [1, STATE_ICONS.box.color],
  g: [4, "#616a7e"],
  d: [4, "#8a7434"],
  a: [10, "#2f9e63"],
  m: [10, "#2b5c8f"],
};
// Markers that are closer than this many CSS pixels are drawn as one.
const MIN_MARKER_SPACING = 5;

export function drawRow(
  context: CanvasRenderingContext2D,
  timeline: Schemas["Timeline"],
  allFrames: readonly number[],
  scale: TimelineScale,
): void {
  const frameWidth = scale.width / scale.length;
  const getFrameLeft = (frame: number) => mapIndexToX(scale, findFrameIndex(allFrames, frame));
  const { frames, states } = timeline;
  const leftEdges = frames.map(getFrameLeft);
  for (let firstIndex = 0, lastIndex = 0; firstIndex < frames.length; firstIndex = ++lastIndex) {
    while (
      states[lastIndex + 1] === states[firstIndex] &&
      leftEdges[lastIndex + 1] - leftEdges[lastIndex] < frameWidth * 1.5
    )
      lastIndex++;
    const [height, color] = BAR_STYLES[states[firstIndex]];
    const [left, right] = [Math.round(leftEdges[firstIndex]), Math.round(leftEdges[lastIndex] + frameWidth)];
    context.fillStyle = color;
    context.fillRect(left, Math.round(CENTER_Y - height / 2), Math.max(right - left, 1), height);
  }

  const drawMarkers = (positions: number[], drawMarker: (x: number) => void) => {
    let previousLeft = -MIN_MARKER_SPACING;
    for (const left of positions) {
      if (left - previousLeft >= MIN_MARKER_SPACING && left < scale.width)
        drawMarker((previousLeft = left) + frameWidth / 2);
    }
  };
  const getLeftEdgesInState = (stateCode: string) => leftEdges.filter((_, i) => states[i] === stateCode);
  context.fillStyle = formatCssColor(PREVIOUS_MASK_COLOR);
  drawMarkers(timeline.changed.map(getFrameLeft), (x) => context.fillRect(x - 1, ROW_HEIGHT - 4, 2, 2));
  context.fillStyle = "white";
  drawMarkers(timeline.keyframes.map(getFrameLeft), (x) => context.fillRect(x - 1, CENTER_Y - 4, 2, 8));
  drawMarkers(getLeftEdgesInState("d"), (x) => drawStateIcon(context, "uncertain", x, CENTER_Y - 1));
  drawMarkers(getLeftEdgesInState("m"), (x) => drawStateIcon(context, "manual", x, CENTER_Y));
}
