import type { ShapeState } from "../annotations/shapes";

/** Maps each shape state to a distinct icon and color. The SVG paths span -5 to 5 on both axes. */
export const STATE_ICONS: Record<ShapeState, { name: string; color: string; path: string }> = {
  manual: { name: "Manual", color: "#6cb6ff", path: "M0-5 5 0 0 5-5 0z" },
  approved: { name: "Accepted", color: "#4ade80", path: "M-5 .4-3.6-1-1.5 1.1 3.6-4 5-2.6-1.5 3.9z" },
  uncertain: { name: "Doubtful", color: "#fbbf24", path: "M0-4.5 5 4.5H-5z" },
  generated: { name: "Generated", color: "#9aa3b5", path: "M-3 0a3 3 0 1 0 6 0 3 3 0 1 0-6 0z" },
  box: { name: "No mask yet", color: "#7d8596", path: "M-4-4h8v8h-8zM-2.8-2.8v5.6h5.6v-5.6z" },
};

export function drawStateIcon(
  context: CanvasRenderingContext2D,
  state: ShapeState,
  x: number,
  y: number,
  color = STATE_ICONS[state].color,
): void {
  context.fillStyle = color;
  context.translate(x, y);
  context.fill(new Path2D(STATE_ICONS[state].path));
  context.translate(-x, -y);
}
