import { getMaskRows } from "../masks/edges";
import type { Mask, Rect } from "../masks/mask";
import type { Rgb } from "./colors";
import { getHorizontalZoom, type Viewport } from "./viewport";

export interface StyledMask {
  mask: Mask;
  color: Rgb;
  /** The fill opacity, from 0 to 1. At 0, only the outline is painted. */
  opacity: number;
  /**
   * The outline's width in screen pixels. It is drawn inside the mask, so that adjacent outlines do not
   * overlap.
   */
  outlineWidth: number;
  /** If true, the outline is painted at half opacity. */
  isFaint?: boolean;
  isDashed?: boolean;
  isHatched?: boolean;
}

export interface PixelBuffer {
  pixels: Uint32Array;
  width: number;
}

const packRgba = ([red, green, blue]: Rgb, opacity: number) =>
  (Math.round(opacity * 255) << 24) | (blue << 16) | (green << 8) | red;

/**
 * Writes a mask's runs directly into the pixel buffer, within `clipRect`. This keeps pixel edges exact at any
 * zoom, and is faster than filling and stroking canvas paths.
 */
export function paintMask(
  { pixels, width }: PixelBuffer,
  clipRect: Rect,
  viewport: Viewport,
  styledMask: StyledMask,
): void {
  const { mask, outlineWidth, isDashed, isHatched } = styledMask;
  const { zoom } = viewport;
  const zoomX = getHorizontalZoom(viewport);
  const outlineColor = packRgba(styledMask.color, styledMask.isFaint ? 0.5 : 1);
  const fillColor = packRgba(styledMask.color, styledMask.opacity);
  const toScreenX = (x: number) => Math.round(x * zoomX + viewport.x);
  const toScreenY = (y: number) => Math.round(y * zoom + viewport.y);

  const fillBlock = (x0: number, y0: number, x1: number, y1: number, color: number, stripeBits: number) => {
    const left = Math.max(x0, clipRect.x0);
    const right = Math.min(x1, clipRect.x1);
    for (let y = Math.max(y0, clipRect.y0), bottom = Math.min(y1, clipRect.y1); y < bottom; y++) {
      const row = y * width;
      if (stripeBits === 0 && right - left > 16) pixels.fill(color, row + left, row + right);
      else for (let x = left; x < right; x++) if (((x + y) & stripeBits) === 0) pixels[row + x] = color;
    }
  };
  // A pixel is painted where these bits of x + y are zero.
  const dashBits = isDashed ? 4 * 2 ** Math.floor(Math.log2(outlineWidth)) : 0;
  const hatchBits = isHatched ? 0b1110 : 0;

  const { rowOffsets, edgeColumns } = getMaskRows(mask);
  for (let row = 0; row < rowOffsets.length - 1; row++) {
    const top = toScreenY(mask.bounds.y0 + row);
    const bottom = toScreenY(mask.bounds.y0 + row + 1);
    if (top === bottom || bottom <= clipRect.y0 || top >= clipRect.y1) continue;
    for (let i = rowOffsets[row]; i < rowOffsets[row + 1]; i += 2) {
      const left = toScreenX(edgeColumns[i]);
      const right = toScreenX(edgeColumns[i + 1]);
      if (styledMask.opacity > 0) fillBlock(left, top, right, bottom, fillColor, hatchBits);
      fillBlock(left, top, Math.min(left + outlineWidth, right), bottom, outlineColor, dashBits);
      fillBlock(Math.max(right - outlineWidth, left), top, right, bottom, outlineColor, dashBits);
    }
  }
  const { runs } = mask;
  for (let i = 0; i < runs.length; i += 3) {
    const left = toScreenX(runs[i]);
    const right = toScreenX(runs[i] + 1);
    if (left === right || right <= clipRect.x0 || left >= clipRect.x1) continue;
    const top = toScreenY(runs[i + 1]);
    const bottom = toScreenY(runs[i + 2]);
    fillBlock(left, top, right, Math.min(top + outlineWidth, bottom), outlineColor, dashBits);
    fillBlock(left, Math.max(bottom - outlineWidth, top), right, bottom, outlineColor, dashBits);
  }
}
