import { unionMasks } from "./algebra";
import { type Mask, MaskBuilder, type Point, type Rect, type Size } from "./mask";
import { clampValue, getDistance } from "./rect";

/** A closed path. Outer rings run clockwise in screen coordinates, and holes run counterclockwise. */
export type Ring = readonly Point[];

/** Returns the index of the first pixel whose center is at least `position`, clamped to [0, `limit`]. */
const ceilToPixel = (position: number, limit: number) => clampValue(Math.ceil(position - 0.5), 0, limit);

/** Returns the pixels whose centers have a positive winding number with respect to `rings`. */
export function fillRings(rings: readonly Ring[], size: Size): Mask {
  return fillByWinding(rings, size, (winding) => winding > 0);
}

/**
 * Returns the pixels inside `path` by the nonzero winding rule, which allows either direction and
 * self-intersections.
 */
export function fillPath(path: Ring, size: Size): Mask {
  return fillByWinding([path], size, (winding) => winding !== 0);
}

export function fillRect({ x0, y0, x1, y1 }: Rect, size: Size): Mask {
  return fillPath(
    [
      { x: x0, y: y0 },
      { x: x1, y: y0 },
      { x: x1, y: y1 },
      { x: x0, y: y1 },
    ],
    size,
  );
}

function fillByWinding(
  rings: readonly Ring[],
  { width, height }: Size,
  isInside: (winding: number) => boolean,
): Mask {
  // Each crossing is packed into one number (column, row, direction), so that a native numeric sort orders
  // them.
  const columnStride = height + 1;
  const crossings: number[] = [];
  for (const ring of rings) {
    ring.forEach((from, index) => {
      const to = ring[(index + 1) % ring.length];
      const slope = (to.y - from.y) / (to.x - from.x);
      const end = ceilToPixel(Math.max(from.x, to.x), width);
      for (let x = ceilToPixel(Math.min(from.x, to.x), width); x < end; x++) {
        const y = ceilToPixel(from.y + (x + 0.5 - from.x) * slope, height);
        crossings.push((x * columnStride + y) * 2 + (to.x > from.x ? 1 : 0));
      }
    });
  }
  const builder = new MaskBuilder();
  let [winding, top] = [0, 0];
  for (const crossing of Float64Array.from(crossings).sort()) {
    const position = Math.floor(crossing / 2);
    const y = position % columnStride;
    if (isInside(winding)) builder.addRun(Math.floor(position / columnStride), top, y);
    winding += crossing % 2 ? 1 : -1;
    top = y;
  }
  return builder.buildMask();
}

/**
 * Returns the pixels that a round brush of `diameter` covers between `from` and `to`. The result is always
 * connected.
 */
export function rasterizeStroke(from: Point, to: Point, diameter: number, size: Size): Mask {
  const [start, end] = [getPixelCenter(from), getPixelCenter(to)];
  const radius = diameter / 2;
  const endCaps = unionMasks(fillDisk(start, radius, size), fillDisk(end, radius, size));
  const length = getDistance(start, end);
  if (length === 0) return endCaps;
  const [dx, dy] = [((end.y - start.y) / length) * radius, ((start.x - end.x) / length) * radius];
  const offsetPoint = ({ x, y }: Point, sign: number) => ({ x: x + sign * dx, y: y + sign * dy });
  return unionMasks(
    endCaps,
    fillPath(
      [offsetPoint(start, 1), offsetPoint(end, 1), offsetPoint(end, -1), offsetPoint(start, -1)],
      size,
    ),
  );
}

export const getPixelCenter = ({ x, y }: Point): Point => ({
  x: Math.floor(x) + 0.5,
  y: Math.floor(y) + 0.5,
});

function fillDisk(center: Point, radius: number, { width, height }: Size): Mask {
  const builder = new MaskBuilder();
  for (let x = ceilToPixel(center.x - radius, width); x < ceilToPixel(center.x + radius, width); x++) {
    const halfHeight = Math.sqrt(Math.max(radius ** 2 - (x + 0.5 - center.x) ** 2, 0));
    builder.addRun(x, ceilToPixel(center.y - halfHeight, height), ceilToPixel(center.y + halfHeight, height));
  }
  return builder.buildMask();
}

/** Returns `ring`, reversed if necessary to have the winding order of `kind`. */
export function orientRing(ring: Ring, kind: "part" | "hole"): Ring {
  const doubledSignedArea = ring.reduce((sum, from, index) => {
    const to = ring[(index + 1) % ring.length];
    return sum + from.x * to.y - to.x * from.y;
  }, 0);
  return doubledSignedArea > 0 === (kind === "part") ? ring : ring.toReversed();
}
