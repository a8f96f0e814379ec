import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { subtractMask, unionMasks, xorMasks } from "./algebra";
import { getMaskRows } from "./edges";
import { EMPTY_MASK } from "./mask";
import { createOutline, deleteVertex, findNearestVertex, getOutlineRings, moveVertex } from "./outline";
import { fillPath, fillRings, orientRing, rasterizeStroke } from "./rasterize";
import { decodeRle, encodeRle } from "./rle";
import { arbitraryMask, createMask, createRectMask, isPixelSet, RANDOM_MASK_SIZE } from "./testing";
import { traceRings } from "./trace";

const FRAME_SIZE = { width: 100, height: 80 };
const createPath = (...coordinates: number[][]) => coordinates.map(([x, y]) => ({ x, y }));

describe("run-length encoding", () => {
  test.each([
    [
      "231",
      { width: 3, height: 2 },
      createMask({ width: 3, height: 2 }, (x, y) => x === 1 || (x === 2 && y === 0)),
    ],
    ["0X1h3", { width: 40, height: 4 }, createRectMask(0, 0, 10, 4)],
    ["6", { width: 3, height: 2 }, EMPTY_MASK],
    ["06", { width: 3, height: 2 }, createRectMask(0, 0, 3, 2)],
  ])("encodes and decodes %s as COCO defines it", (rle, size, mask) => {
    expect(decodeRle(rle, size.height)).toEqual(mask);
    expect(encodeRle(mask, size)).toBe(rle);
  });

  test("any mask is unchanged by encoding and decoding", () => {
    fc.assert(
      fc.property(
        arbitraryMask,
        (mask) => void expect(decodeRle(encodeRle(mask, RANDOM_MASK_SIZE), 7)).toEqual(mask),
      ),
    );
  });

  test("the last pixel of an 8K frame is unchanged by encoding and decoding", () => {
    const size = { width: 7680, height: 4320 };
    const mask = rasterizeStroke({ x: 7679, y: 4319 }, { x: 7679, y: 4319 }, 1, size);
    expect(mask.area).toBe(1);
    expect(decodeRle(encodeRle(mask, size), size.height)).toEqual(mask);
  });
});

test("union, subtraction and XOR match their per-pixel definitions", () => {
  fc.assert(
    fc.property(arbitraryMask, arbitraryMask, (a, b) => {
      expect(unionMasks(a, b)).toEqual(
        createMask(RANDOM_MASK_SIZE, (x, y) => isPixelSet(a, x, y) || isPixelSet(b, x, y)),
      );
      expect(subtractMask(a, b)).toEqual(
        createMask(RANDOM_MASK_SIZE, (x, y) => isPixelSet(a, x, y) && !isPixelSet(b, x, y)),
      );
      expect(xorMasks(a, b)).toEqual(
        createMask(RANDOM_MASK_SIZE, (x, y) => isPixelSet(a, x, y) !== isPixelSet(b, x, y)),
      );
    }),
  );
});

test("the row index contains the same pixels as the vertical runs", () => {
  fc.assert(
    fc.property(arbitraryMask, (mask) => {
      const { rowOffsets, edgeColumns } = getMaskRows(mask);
      const isSet = (x: number, y: number) => {
        const row = y - mask.bounds.y0;
        if (row < 0 || y >= mask.bounds.y1) return false;
        return (
          edgeColumns.subarray(rowOffsets[row], rowOffsets[row + 1]).filter((edge) => edge <= x).length %
            2 ===
          1
        );
      };
      expect(createMask(RANDOM_MASK_SIZE, isSet)).toEqual(mask);
    }),
  );
});

describe("rasterization", () => {
  test("a polygon fills the pixels whose centers it contains, in either winding order", () => {
    const square = createPath([1.6, 2.4], [5.4, 2.4], [5.4, 6.6], [1.6, 6.6]);
    expect(fillPath(square, FRAME_SIZE)).toEqual(createRectMask(2, 2, 5, 7));
    expect(fillPath(square.toReversed(), FRAME_SIZE)).toEqual(createRectMask(2, 2, 5, 7));
    expect(fillRings([orientRing(square.toReversed(), "part")], FRAME_SIZE)).toEqual(
      createRectMask(2, 2, 5, 7),
    );
  });

  test("a polygon is clipped to the frame", () => {
    expect(fillPath(createPath([-9, -9], [500, -9], [500, 500], [-9, 500]), FRAME_SIZE)).toEqual(
      createRectMask(0, 0, 100, 80),
    );
  });

  test("a one-pixel brush draws a connected line", () => {
    const point = fc.record({ x: fc.integer({ min: 0, max: 99 }), y: fc.integer({ min: 0, max: 79 }) });
    fc.assert(
      fc.property(point, point, (from, to) => {
        const { area } = rasterizeStroke(from, to, 1, FRAME_SIZE);
        expect(area).toBeGreaterThan(Math.max(Math.abs(to.x - from.x), Math.abs(to.y - from.y)));
      }),
    );
  });
});

describe("outlines", () => {
  test("tracing any mask and filling its rings restores every pixel", () => {
    fc.assert(
      fc.property(arbitraryMask, (mask) => {
        expect(fillRings(traceRings(mask), RANDOM_MASK_SIZE)).toEqual(mask);
        expect(
          fillRings(getOutlineRings(createOutline(mask, null, RANDOM_MASK_SIZE)), RANDOM_MASK_SIZE),
        ).toEqual(mask);
      }),
    );
  });

  const annulus = createMask(
    FRAME_SIZE,
    (x, y) => Math.hypot(x - 40, y - 40) < 30 && Math.hypot(x - 40, y - 40) > 8,
  );
  const annulusWithIsland = unionMasks(annulus, createRectMask(90, 5, 91, 6));

  test("moving a vertex changes only nearby pixels", () => {
    const outline = createOutline(annulusWithIsland, null, FRAME_SIZE);
    expect(outline).toHaveLength(3);
    const movedOutline = moveVertex(outline, findNearestVertex(outline, { x: 70, y: 40 }, 10)!, {
      x: 80,
      y: 40,
    });
    const changedPixels = xorMasks(fillRings(getOutlineRings(movedOutline), FRAME_SIZE), annulusWithIsland);
    expect(changedPixels.area).toBeGreaterThan(20);
    expect(changedPixels.bounds.x0).toBeGreaterThan(58);
    expect(changedPixels.bounds.y0).toBeGreaterThan(20);
  });

  test("stored polygons are reused only while they match the mask", () => {
    const triangle = createPath([10.2, 10.2], [50.7, 12.1], [30.3, 40.9]);
    const mask = fillRings([triangle], FRAME_SIZE);
    expect(getOutlineRings(createOutline(mask, [triangle], FRAME_SIZE))).toEqual([triangle]);
    expect(fillRings(getOutlineRings(createOutline(annulus, [triangle], FRAME_SIZE)), FRAME_SIZE)).toEqual(
      annulus,
    );
    expect(deleteVertex(createOutline(mask, [triangle], FRAME_SIZE), { ring: 0, index: 0 })).toEqual([]);
  });
});
