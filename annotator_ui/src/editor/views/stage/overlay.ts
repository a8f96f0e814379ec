import {
  getShapeBounds,
  getShapeState,
  IGNORE_TRACK_ID,
  type Shape,
} from "../../../shared/annotations/shapes";
import type { Point, Rect } from "../../../shared/masks/mask";
import { getHeight, getWidth, hasOverlap } from "../../../shared/masks/rect";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { drawStateIcon } from "../../../shared/rendering/stateIcons";
import { mapPointToScreen, mapRectToScreen, type Viewport } from "../../../shared/rendering/viewport";
import type { Editor } from "../../model/editor";
import { getPreferences } from "../../model/state/preferences";
import type { ToolPreview } from "../../model/state/tool";

const FOREGROUND_COLOR = "#0d0f14";
// With more objects than this, their labels would obscure the image.
const MAX_LABEL_COUNT = 24;

/** Draws the boxes and labels of the visible shapes. `context` must be scaled to CSS pixels. */
export function drawShapes(context: CanvasRenderingContext2D, editor: Editor, preview: ToolPreview): void {
  const { displayedFrame, selectedTrackId, viewport, isToolBusy } = editor.state;
  const { allBoxes, showsLabels } = getPreferences();
  const shapes =
    displayedFrame?.shapes.filter(
      ({ trackId }) => trackId !== IGNORE_TRACK_ID && editor.isVisible(trackId),
    ) ?? [];
  const isHighlighted = ({ trackId }: Shape) =>
    trackId === selectedTrackId || trackId === preview.hoveredTrackId;
  for (const shape of shapes) {
    const isDrawnByTool = shape.trackId === selectedTrackId && editor.state.tool === "box";
    if (shape.box && !isDrawnByTool && (allBoxes || shape.trackId === selectedTrackId || !shape.mask?.area)) {
      context.globalAlpha = isHighlighted(shape) ? 0.9 : 0.6;
      context.strokeStyle = formatCssColor(getTrackColor(shape.trackId));
      context.setLineDash(shape.interpolated ? [5, 4] : []);
      strokeRect(context, mapRectToScreen(viewport, shape.box));
    }
  }
  context.globalAlpha = 1;
  context.setLineDash([]);
  if (isToolBusy || !showsLabels) return;
  const labeledShapes = selectedTrackId === null && shapes.length <= MAX_LABEL_COUNT ? shapes : [];
  const occupiedRects: Rect[] = [];
  for (const shape of [...shapes.filter(isHighlighted), ...labeledShapes]) {
    const bounds = shape.trackId === selectedTrackId ? shape.box : getShapeBounds(shape);
    const trackNumber = editor.state.tracks.get(shape.trackId)?.number ?? "";
    const name = isHighlighted(shape) ? editor.getTrackName(shape.trackId) : String(trackNumber);
    if (bounds) drawLabel(context, shape, name, mapRectToScreen(viewport, bounds), occupiedRects);
  }
}

/** Draws the label `name` above `objectRect`, unless it would overlap one of `occupiedRects`. */
function drawLabel(
  context: CanvasRenderingContext2D,
  shape: Shape,
  name: string,
  objectRect: Rect,
  occupiedRects: Rect[],
): void {
  context.font = '600 11px "Inter Variable", sans-serif';
  const [x, y] = [Math.round(objectRect.x0), Math.max(Math.round(objectRect.y0) - 21, 2)];
  const labelRect = { x0: x, y0: y, x1: x + context.measureText(name).width + 23, y1: y + 17 };
  if (occupiedRects.some((occupiedRect) => hasOverlap(occupiedRect, labelRect))) return;
  occupiedRects.push(labelRect);
  context.fillStyle = formatCssColor(getTrackColor(shape.trackId));
  context.beginPath();
  context.roundRect(x, y, getWidth(labelRect), getHeight(labelRect), 4);
  context.fill();
  context.fillStyle = FOREGROUND_COLOR;
  context.fillText(name, x + 18, y + 12.5);
  drawStateIcon(context, getShapeState(shape), x + 9.5, y + 8.5, FOREGROUND_COLOR);
}

/** Draws the tool's `preview`. White lines get a dark halo, so that they are visible on any image. */
export function drawPreview(
  context: CanvasRenderingContext2D,
  preview: ToolPreview,
  viewport: Viewport,
): void {
  const mapToScreen = (point: Point) => mapPointToScreen(viewport, point);
  const strokeWithHalo = (tracePath: () => void) => {
    context.beginPath();
    tracePath();
    for (const [width, color] of [
      [3, "rgb(0 0 0 / 0.45)"],
      [1.25, "white"],
    ] as const) {
      context.lineWidth = width;
      context.strokeStyle = color;
      context.stroke();
    }
  };
  const traceCircle = ({ x, y }: Point, radius: number, aspect = 1) => {
    context.moveTo(x + radius * aspect, y);
    context.ellipse(x, y, radius * aspect, radius, 0, 0, 2 * Math.PI);
  };
  const { paths, box, brush, crosshair, handles, activeHandle, clicks } = preview;

  for (const { points, isClosed } of paths ?? []) {
    strokeWithHalo(() => {
      for (const { x, y } of points.map(mapToScreen)) context.lineTo(x, y);
      if (isClosed) context.closePath();
    });
  }
  if (box) {
    const rect = mapRectToScreen(viewport, box);
    strokeWithHalo(() => context.rect(rect.x0, rect.y0, getWidth(rect), getHeight(rect)));
  }
  if (brush)
    strokeWithHalo(() =>
      traceCircle(
        mapToScreen(brush.position),
        Math.max((brush.diameter * viewport.zoom) / 2, 2),
        viewport.pixelAspect,
      ),
    );
  if (crosshair) {
    const { x, y } = mapToScreen(crosshair);
    context.fillStyle = "rgb(255 255 255 / 0.5)";
    context.fillRect(Math.round(x), 0, 1, context.canvas.height);
    context.fillRect(0, Math.round(y), context.canvas.width, 1);
  }
  for (const { x, y } of handles?.map(mapToScreen) ?? []) {
    context.fillStyle = FOREGROUND_COLOR;
    context.fillRect(Math.round(x) - 3, Math.round(y) - 3, 7, 7);
    context.fillStyle = "white";
    context.fillRect(Math.round(x) - 2, Math.round(y) - 2, 5, 5);
  }
  if (activeHandle) strokeWithHalo(() => traceCircle(mapToScreen(activeHandle), 7));
  for (const click of clicks ?? []) {
    const { x, y } = mapToScreen(click);
    strokeWithHalo(() => traceCircle({ x, y }, 7));
    context.fillStyle = click.positive ? "#15803d" : "#dc2626";
    context.fill();
    context.fillStyle = "white";
    context.fillRect(x - 4, y - 1, 8, 2);
    if (click.positive) context.fillRect(x - 1, y - 4, 2, 8);
  }
}

function strokeRect(context: CanvasRenderingContext2D, rect: Rect): void {
  context.lineWidth = 1;
  context.strokeRect(
    Math.round(rect.x0) + 0.5,
    Math.round(rect.y0) + 0.5,
    Math.round(getWidth(rect)),
    Math.round(getHeight(rect)),
  );
}
