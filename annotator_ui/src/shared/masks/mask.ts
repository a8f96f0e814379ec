/** A rectangle in pixels. `x1` and `y1` are exclusive. */
export interface Rect {
  x0: number;
  y0: number;
  x1: number;
  y1: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/**
 * A mask encoded as vertical runs. `runs` holds (x, top, bottom) triples, sorted by x and then by top, with
 * `bottom` exclusive. Its size is proportional to the object's perimeter, and independent of the frame size.
 */
export interface Mask {
  readonly runs: Int32Array;
  readonly bounds: Rect;
  readonly area: number;
}

/** Builds a mask from runs that are added in sorted order, and merges adjacent runs. */
export class MaskBuilder {
  private readonly runs: number[] = [];

  addRun(x: number, top: number, bottom: number): void {
    if (bottom <= top) return;
    const { runs } = this;
    const lastOffset = runs.length - 3;
    if (lastOffset >= 0 && runs[lastOffset] === x && runs[lastOffset + 2] >= top)
      runs[lastOffset + 2] = Math.max(runs[lastOffset + 2], bottom);
    else runs.push(x, top, bottom);
  }

  buildMask(): Mask {
    const runs = Int32Array.from(this.runs);
    if (runs.length === 0) return { runs, bounds: { x0: 0, y0: 0, x1: 0, y1: 0 }, area: 0 };
    let [y0, y1, area] = [Infinity, 0, 0];
    for (let i = 0; i < runs.length; i += 3) {
      y0 = Math.min(y0, runs[i + 1]);
      y1 = Math.max(y1, runs[i + 2]);
      area += runs[i + 2] - runs[i + 1];
    }
    return { runs, bounds: { x0: runs[0], y0, x1: runs[runs.length - 3] + 1, y1 }, area };
  }
}

export const EMPTY_MASK: Mask = new MaskBuilder().buildMask();

export function hasPixel({ runs, bounds }: Mask, point: Point): boolean {
  const [x, y] = [Math.floor(point.x), Math.floor(point.y)];
  if (x < bounds.x0 || x >= bounds.x1 || y < bounds.y0 || y >= bounds.y1) return false;
  for (let i = 0; i < runs.length && runs[i] <= x; i += 3) {
    if (runs[i] === x && runs[i + 1] <= y && y < runs[i + 2]) return true;
  }
  return false;
}

export function areMasksEqual(a: Mask, b: Mask): boolean {
  return a.runs.length === b.runs.length && a.runs.every((value, i) => value === b.runs[i]);
}
