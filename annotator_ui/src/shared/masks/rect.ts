import type { Point, Rect, Size } from "./mask";

export const createRectFromSize = ({ width, height }: Size): Rect => ({
  x0: 0,
  y0: 0,
  x1: width,
  y1: height,
});
export const createRectFromCorners = ([x0, y0, x1, y1]: readonly number[]): Rect => ({ x0, y0, x1, y1 });
export const getCorners = ({ x0, y0, x1, y1 }: Rect): [number, number, number, number] => [x0, y0, x1, y1];
export const getWidth = (rect: Rect) => rect.x1 - rect.x0;
export const getHeight = (rect: Rect) => rect.y1 - rect.y0;
export const isEmpty = (rect: Rect) => rect.x1 <= rect.x0 || rect.y1 <= rect.y0;
export const getCenter = (rect: Rect): Point => ({ x: (rect.x0 + rect.x1) / 2, y: (rect.y0 + rect.y1) / 2 });
export const hasOverlap = (a: Rect, b: Rect) => a.x0 < b.x1 && b.x0 < a.x1 && a.y0 < b.y1 && b.y0 < a.y1;
export const containsPoint = (rect: Rect, { x, y }: Point) =>
  x >= rect.x0 && x < rect.x1 && y >= rect.y0 && y < rect.y1;
export const getDistance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
export const clampValue = (value: number, min: number, max: number) => Math.min(Math.max(value, min), max);

export function createRectFromPoints(a: Point, b: Point): Rect {
  return { x0: Math.min(a.x, b.x), y0: Math.min(a.y, b.y), x1: Math.max(a.x, b.x), y1: Math.max(a.y, b.y) };
}

export function intersectRects(a: Rect, b: Rect): Rect {
  const [x0, y0] = [Math.max(a.x0, b.x0), Math.max(a.y0, b.y0)];
  return { x0, y0, x1: Math.min(a.x1, b.x1), y1: Math.min(a.y1, b.y1) };
}

export function unionRects(a: Rect, b: Rect): Rect {
  if (isEmpty(a) || isEmpty(b)) return isEmpty(a) ? b : a;
  const [x0, y0] = [Math.min(a.x0, b.x0), Math.min(a.y0, b.y0)];
  return { x0, y0, x1: Math.max(a.x1, b.x1), y1: Math.max(a.y1, b.y1) };
}

export function expandRect({ x0, y0, x1, y1 }: Rect, margin: number): Rect {
  return { x0: x0 - margin, y0: y0 - margin, x1: x1 + margin, y1: y1 + margin };
}

export function projectOntoSegment(point: Point, from: Point, to: Point): Point {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const fraction = clampValue(
    ((point.x - from.x) * dx + (point.y - from.y) * dy) / (dx * dx + dy * dy || 1),
    0,
    1,
  );
  return { x: from.x + fraction * dx, y: from.y + fraction * dy };
}
