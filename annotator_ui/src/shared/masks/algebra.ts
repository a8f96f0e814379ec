import { type Mask, MaskBuilder } from "./mask";
import { hasOverlap } from "./rect";

export function unionMasks(a: Mask, b: Mask): Mask {
  return combineMasks(a, b, (isInA, isInB) => isInA || isInB);
}

/**
 * Returns `a` without the pixels of `b`. If no pixel is removed it returns `a` itself, so caches keyed by `a`
 * stay valid.
 */
export function subtractMask(a: Mask, b: Mask): Mask {
  if (!hasOverlap(a.bounds, b.bounds)) return a;
  const remainder = combineMasks(a, b, (isInA, isInB) => isInA && !isInB);
  return remainder.area === a.area ? a : remainder;
}

export function xorMasks(a: Mask, b: Mask): Mask {
  return combineMasks(a, b, (isInA, isInB) => isInA !== isInB);
}

// The stride exceeds any frame height, so `x * COLUMN_STRIDE + y` orders run boundaries and columns are never
// adjacent.
const COLUMN_STRIDE = 2 ** 20;

function getRunBoundary({ runs }: Mask, index: number): number {
  const offset = (index >> 1) * 3;
  return offset < runs.length ? runs[offset] * COLUMN_STRIDE + runs[offset + 1 + (index & 1)] : Infinity;
}

function combineMasks(a: Mask, b: Mask, isIncluded: (isInA: boolean, isInB: boolean) => boolean): Mask {
  const builder = new MaskBuilder();
  let [i, j, start, isInside] = [0, 0, 0, false];
  for (;;) {
    const nextA = getRunBoundary(a, i);
    const nextB = getRunBoundary(b, j);
    const nextBoundary = Math.min(nextA, nextB);
    if (nextBoundary === Infinity) return builder.buildMask();
    if (nextA === nextBoundary) i++;
    if (nextB === nextBoundary) j++;
    if (isIncluded(i % 2 === 1, j % 2 === 1) === isInside) continue;
    isInside = !isInside;
    if (isInside) start = nextBoundary;
    else
      builder.addRun(Math.floor(start / COLUMN_STRIDE), start % COLUMN_STRIDE, nextBoundary % COLUMN_STRIDE);
  }
}
