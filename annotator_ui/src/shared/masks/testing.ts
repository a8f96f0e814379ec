import fc from "fast-check";
import { hasPixel, type Mask, MaskBuilder, type Size } from "./mask";

fc.configureGlobal({ seed: 1, numRuns: 200 });

export function createMask({ width, height }: Size, isSet: (x: number, y: number) => boolean): Mask {
  const builder = new MaskBuilder();
  for (let x = 0; x < width; x++)
    for (let y = 0; y < height; y++) if (isSet(x, y)) builder.addRun(x, y, y + 1);
  return builder.buildMask();
}

export const createRectMask = (x0: number, y0: number, x1: number, y1: number) =>
  createMask({ width: x1, height: y1 }, (x, y) => x >= x0 && y >= y0);

export const isPixelSet = (mask: Mask, x: number, y: number) => hasPixel(mask, { x, y });

export const RANDOM_MASK_SIZE = { width: 9, height: 7 };

/** Generates random masks, which contain holes, separate components and diagonally adjacent pixels. */
export const arbitraryMask = fc
  .array(fc.boolean(), { minLength: 63, maxLength: 63 })
  .map((pixels) => createMask(RANDOM_MASK_SIZE, (x, y) => pixels[y * RANDOM_MASK_SIZE.width + x]));
