import type { Mask } from "./mask";

/**
 * Calls `visitEdge` for each vertical segment of the mask's boundary, from left to right. `isLeftEdge` is
 * true where the mask lies to the right of the segment.
 */
export function forEachVerticalEdge(
  { runs }: Mask,
  visitEdge: (x: number, top: number, bottom: number, isLeftEdge: boolean) => void,
): void {
  const visitColumnBoundary = (
    x: number,
    leftOffset: number,
    leftEnd: number,
    rightOffset: number,
    rightEnd: number,
  ) => {
    let [leftParity, rightParity, top] = [0, 0, 0];
    while (leftOffset < leftEnd || rightOffset < rightEnd) {
      const nextLeft = leftOffset < leftEnd ? runs[leftOffset + 1 + leftParity] : Infinity;
      const nextRight = rightOffset < rightEnd ? runs[rightOffset + 1 + rightParity] : Infinity;
      const y = Math.min(nextLeft, nextRight);
      if (leftParity !== rightParity) visitEdge(x, top, y, rightParity === 1);
      if (nextLeft === y && (leftParity ^= 1) === 0) leftOffset += 3;
      if (nextRight === y && (rightParity ^= 1) === 0) rightOffset += 3;
      top = y;
    }
  };
  for (let start = 0, previousStart = 0; start < runs.length;) {
    const x = runs[start];
    let end = start;
    while (end < runs.length && runs[end] === x) end += 3;
    visitColumnBoundary(x, runs[previousStart] === x - 1 ? previousStart : start, start, start, end);
    if (end === runs.length || runs[end] !== x + 1) visitColumnBoundary(x + 1, start, end, end, end);
    previousStart = start;
    start = end;
  }
}

/**
 * A row-major index of a mask. Row `bounds.y0 + r` enters and leaves the mask at the x coordinates in
 * `edgeColumns.subarray(rowOffsets[r], rowOffsets[r + 1])`.
 */
export interface MaskRows {
  rowOffsets: Int32Array;
  edgeColumns: Int32Array;
}

const rowsCache = new WeakMap<Mask, MaskRows>();

export function getMaskRows(mask: Mask): MaskRows {
  const cachedRows = rowsCache.get(mask);
  if (cachedRows) return cachedRows;
  const { y0, y1 } = mask.bounds;
  const rowOffsets = new Int32Array(y1 - y0 + 1);
  forEachVerticalEdge(mask, (_x, top, bottom) => {
    for (let y = top; y < bottom; y++) rowOffsets[y - y0 + 1]++;
  });
  for (let row = 1; row < rowOffsets.length; row++) rowOffsets[row] += rowOffsets[row - 1];
  const edgeColumns = new Int32Array(rowOffsets[rowOffsets.length - 1]);
  const writeOffsets = rowOffsets.slice();
  forEachVerticalEdge(mask, (x, top, bottom) => {
    for (let y = top; y < bottom; y++) edgeColumns[writeOffsets[y - y0]++] = x;
  });
  const rows = { rowOffsets, edgeColumns };
  rowsCache.set(mask, rows);
  return rows;
}
