import fc from "fast-check";
import { expect, test } from "vitest";
import type { Mask } from "../masks/mask";
import { containsPoint, createRectFromCorners } from "../masks/rect";
import { arbitraryMask, isPixelSet } from "../masks/testing";
import type { Rgb } from "./colors";
import { computeDirtyRect } from "./maskLayer";
import { paintMask, type StyledMask } from "./paint";
import { fitViewport, mapPointToFrame, mapPointToScreen, zoomViewport } from "./viewport";

const RED: Rgb = [255, 0, 0];
const VIEWPORT = { zoom: 4, x: 2, y: 3 };
const createRedMask = (mask: Mask): StyledMask => ({ mask, color: RED, opacity: 0.5, outlineWidth: 1 });

function renderPixels(mask: Mask): number[] {
  const pixelBuffer = { pixels: new Uint32Array(40 * 40), width: 40 };
  paintMask(pixelBuffer, createRectFromCorners([0, 0, 40, 40]), VIEWPORT, createRedMask(mask));
  return [...pixelBuffer.pixels];
}

const getCenterOfPixel = (index: number) => ({ x: (index % 40) + 0.5, y: Math.floor(index / 40) + 0.5 });

test("paints exactly the mask's pixels", () => {
  fc.assert(
    fc.property(arbitraryMask, (mask) => {
      const pixels = renderPixels(mask);
      const expected = pixels
        .map((_, i) => mapPointToFrame(VIEWPORT, getCenterOfPixel(i)))
        .map(({ x, y }) => isPixelSet(mask, x, y));
      expect(pixels.map((pixel) => pixel !== 0)).toEqual(expected);
    }),
  );
});

test("the dirty rectangle contains every changed pixel", () => {
  fc.assert(
    fc.property(arbitraryMask, arbitraryMask, (previousMask, currentMask) => {
      const dirtyRect = computeDirtyRect(
        [createRedMask(previousMask)],
        [createRedMask(currentMask)],
        VIEWPORT,
      );
      const previousPixels = renderPixels(previousMask);
      expect(
        renderPixels(currentMask).filter(
          (pixel, i) => pixel !== previousPixels[i] && !containsPoint(dirtyRect, getCenterOfPixel(i)),
        ),
      ).toEqual([]);
    }),
  );
});

test("zooming keeps the anchor pixel fixed", () => {
  const anchor = { x: 300, y: 120 };
  expect(mapPointToScreen(zoomViewport(VIEWPORT, anchor, 2), mapPointToFrame(VIEWPORT, anchor))).toEqual(
    anchor,
  );
});

test("fitting, mapping and zooming respect the pixel aspect ratio", () => {
  const viewport = fitViewport(
    createRectFromCorners([0, 0, 50, 50]),
    { width: 400, height: 400 },
    1,
    undefined,
    2,
  );
  expect(mapPointToScreen(viewport, { x: 50, y: 50 })).toEqual({ x: 400, y: 300 });
  expect(mapPointToFrame(zoomViewport(viewport, { x: 80, y: 140 }, 2), { x: 96, y: 148 })).toEqual({
    x: 11,
    y: 11,
  });
});

test("fitting centers the rectangle", () => {
  expect(fitViewport(createRectFromCorners([0, 0, 100, 50]), { width: 400, height: 400 })).toEqual({
    zoom: 4,
    x: 0,
    y: 100,
  });
});
