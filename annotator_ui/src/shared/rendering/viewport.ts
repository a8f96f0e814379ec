import type { Point, Rect, Size } from "../masks/mask";
import { clampValue, createRectFromSize, getCenter, getHeight, getWidth } from "../masks/rect";

/** Maps frame coordinates to screen coordinates: screen = frame * (zoom * pixelAspect, zoom) + (x, y). */
export interface Viewport {
  zoom: number;
  x: number;
  y: number;
  /** The ratio of a frame pixel's displayed width to its height. The default is 1. */
  pixelAspect?: number;
}

const MIN_ZOOM = 0.02;
const MAX_ZOOM = 64;

export const getHorizontalZoom = ({ zoom, pixelAspect = 1 }: Viewport) => zoom * pixelAspect;

export const mapPointToScreen = (viewport: Viewport, point: Point): Point => ({
  x: point.x * getHorizontalZoom(viewport) + viewport.x,
  y: point.y * viewport.zoom + viewport.y,
});
export const mapPointToFrame = (viewport: Viewport, point: Point): Point => ({
  x: (point.x - viewport.x) / getHorizontalZoom(viewport),
  y: (point.y - viewport.y) / viewport.zoom,
});

export function mapRectToScreen(viewport: Viewport, rect: Rect): Rect {
  const { zoom, x, y } = viewport;
  const zoomX = getHorizontalZoom(viewport);
  return { x0: rect.x0 * zoomX + x, y0: rect.y0 * zoom + y, x1: rect.x1 * zoomX + x, y1: rect.y1 * zoom + y };
}

export function scaleViewport(viewport: Viewport, pixelRatio: number): Viewport {
  return {
    ...viewport,
    zoom: viewport.zoom * pixelRatio,
    x: viewport.x * pixelRatio,
    y: viewport.y * pixelRatio,
  };
}

/** Returns the viewport that centers `rect` and scales it to fill `screenFraction` of `screenSize`. */
export function fitViewport(
  rect: Rect,
  screenSize: Size,
  screenFraction = 1,
  maxZoom = MAX_ZOOM,
  pixelAspect?: number,
): Viewport {
  const fittingZoom = Math.min(
    screenSize.width / getWidth(rect) / (pixelAspect ?? 1),
    screenSize.height / getHeight(rect),
  );
  const zoom = clampValue(fittingZoom * screenFraction, MIN_ZOOM, maxZoom);
  return alignPoints(
    { zoom, x: 0, y: 0, pixelAspect },
    getCenter(rect),
    getCenter(createRectFromSize(screenSize)),
  );
}

/** Returns `viewport` zoomed by `factor`, with the frame pixel at the screen point `anchor` fixed. */
export function zoomViewport(viewport: Viewport, anchor: Point, factor: number): Viewport {
  const zoom = clampValue(viewport.zoom * factor, MIN_ZOOM, MAX_ZOOM);
  return alignPoints({ ...viewport, zoom }, mapPointToFrame(viewport, anchor), anchor);
}

/** Returns `viewport` panned so that `framePoint` maps to `screenPoint`. */
function alignPoints(viewport: Viewport, framePoint: Point, screenPoint: Point): Viewport {
  const x = screenPoint.x - framePoint.x * getHorizontalZoom(viewport);
  return { ...viewport, x, y: screenPoint.y - framePoint.y * viewport.zoom };
}
