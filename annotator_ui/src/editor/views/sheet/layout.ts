import { median } from "es-toolkit";
import type { Shape } from "../../../shared/annotations/shapes";
import type { Rect, Size } from "../../../shared/masks/mask";
import { clampValue, getHeight, getWidth, unionRects } from "../../../shared/masks/rect";

export const GRID_GAP = 6;
export const CAPTION_HEIGHT = 18;
const MAX_CELL_SIZE = 340;

/**
 * Returns the region to crop. A mask that spans most of the box's height is used without the box, which may
 * be loose.
 */
export function getCropBounds({ box, mask }: Shape): Rect {
  if (!mask?.area) return box!;
  return getHeight(mask.bounds) > 0.7 * getHeight(box!) ? mask.bounds : unionRects(box!, mask.bounds);
}

/**
 * Returns the column count and cell size that maximize the crops of `shapes` within `area`, without
 * scrolling.
 */
export function computeGridLayout(shapes: readonly Shape[], area: Size): Size & { columns: number } {
  const shapeCount = shapes.length;
  const aspect = clampValue(
    median(shapes.map(({ box }) => getWidth(box!) / getHeight(box!))) || 1,
    0.45,
    2.5,
  );
  let bestLayout = { columns: 1, width: 16, height: 16, objectHeight: 0 };
  for (let columns = 1; columns <= shapeCount; columns++) {
    const rowCount = Math.ceil(shapeCount / columns);
    const width = Math.min(Math.floor((area.width + GRID_GAP) / columns) - GRID_GAP, MAX_CELL_SIZE);
    const height = Math.min(
      Math.floor((area.height + GRID_GAP) / rowCount) - GRID_GAP - CAPTION_HEIGHT,
      MAX_CELL_SIZE,
    );
    const objectHeight = Math.min(height, width / aspect);
    if (objectHeight >= bestLayout.objectHeight && width >= 16 && height >= 16)
      bestLayout = { columns, width, height, objectHeight };
  }
  return { columns: bestLayout.columns, width: bestLayout.width, height: bestLayout.height };
}
