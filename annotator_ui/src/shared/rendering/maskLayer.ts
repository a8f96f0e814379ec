import { xorMasks } from "../masks/algebra";
import type { Rect } from "../masks/mask";
import * as rects from "../masks/rect";
import { paintMask, type StyledMask } from "./paint";
import { mapRectToScreen, type Viewport } from "./viewport";

const EMPTY_RECT: Rect = { x0: 0, y0: 0, x1: 0, y1: 0 };

/** Paints masks on a canvas, and repaints only the rectangle that changed since the previous call. */
export class MaskLayer {
  private image: ImageData | null = null;
  private viewport: Viewport | null = null;
  private masks: readonly StyledMask[] = [];

  constructor(private readonly canvas: HTMLCanvasElement) {}

  /** Discards the pixel buffer. Call this after resizing the canvas. */
  resetBuffer(): void {
    this.image = this.viewport = null;
  }

  drawMasks(masks: readonly StyledMask[], viewport: Viewport): void {
    const { width, height } = this.canvas;
    this.image ??= new ImageData(width, height);
    const canvasRect = rects.createRectFromSize(this.canvas);
    const isViewportUnchanged =
      this.viewport?.zoom === viewport.zoom &&
      this.viewport.x === viewport.x &&
      this.viewport.y === viewport.y;
    const clipRect = isViewportUnchanged
      ? rects.intersectRects(computeDirtyRect(this.masks, masks, viewport), canvasRect)
      : canvasRect;
    this.masks = masks;
    this.viewport = viewport;
    if (rects.isEmpty(clipRect)) return;

    const pixelBuffer = { pixels: new Uint32Array(this.image.data.buffer), width };
    for (let y = clipRect.y0; y < clipRect.y1; y++)
      pixelBuffer.pixels.fill(0, y * width + clipRect.x0, y * width + clipRect.x1);
    for (const styledMask of masks) {
      const screenBounds = rects.expandRect(mapRectToScreen(viewport, styledMask.mask.bounds), 1);
      if (rects.hasOverlap(screenBounds, clipRect)) paintMask(pixelBuffer, clipRect, viewport, styledMask);
    }
    const context = this.canvas.getContext("2d")!;
    context.putImageData(
      this.image,
      0,
      0,
      clipRect.x0,
      clipRect.y0,
      rects.getWidth(clipRect),
      rects.getHeight(clipRect),
    );
  }
}

const hasSameStyle = (a: StyledMask, b: StyledMask) =>
  a.color === b.color &&
  a.opacity === b.opacity &&
  a.outlineWidth === b.outlineWidth &&
  a.isFaint === b.isFaint &&
  a.isDashed === b.isDashed &&
  a.isHatched === b.isHatched;

/**
 * Returns the screen rectangle that contains every pixel that differs between `previousMasks` and
 * `currentMasks`.
 */
export function computeDirtyRect(
  previousMasks: readonly StyledMask[],
  currentMasks: readonly StyledMask[],
  viewport: Viewport,
): Rect {
  const changedPairs: [StyledMask | undefined, StyledMask | undefined][] = [];
  for (let i = 0; i < Math.max(previousMasks.length, currentMasks.length); i++) {
    const [previousMask, currentMask] = [previousMasks.at(i), currentMasks.at(i)];
    if (
      !previousMask ||
      !currentMask ||
      previousMask.mask !== currentMask.mask ||
      !hasSameStyle(previousMask, currentMask)
    )
      changedPairs.push([previousMask, currentMask]);
  }
  let dirtyRect = EMPTY_RECT;
  let maxOutlineWidth = 0;
  for (const [previousMask, currentMask] of changedPairs) {
    // A single changed mask is a stroke in progress, so only its changed pixels are repainted, whatever the
    // object's size.
    const isStroke =
      changedPairs.length === 1 && previousMask && currentMask && hasSameStyle(previousMask, currentMask);
    const masks = isStroke
      ? [xorMasks(previousMask.mask, currentMask.mask)]
      : [previousMask?.mask, currentMask?.mask];
    for (const mask of masks) dirtyRect = rects.unionRects(dirtyRect, mask?.bounds ?? EMPTY_RECT);
    maxOutlineWidth = Math.max(maxOutlineWidth, currentMask?.outlineWidth ?? 0);
  }
  if (rects.isEmpty(dirtyRect)) return EMPTY_RECT;
  return rects.createRectFromCorners(
    rects
      .getCorners(rects.expandRect(mapRectToScreen(viewport, dirtyRect), maxOutlineWidth + 2))
      .map(Math.round),
  );
}
