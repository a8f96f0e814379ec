import { forEachVerticalEdge } from "./edges";
import type { Mask, Point } from "./mask";
import type { Ring } from "./rasterize";

/** Returns the outer and inner boundaries of `mask` along pixel edges. `fillRings` is the exact inverse. */
export function traceRings(mask: Mask): Ring[] {
  const edgesByStart = new Map<string, [Point, Point][]>();
  const getPointKey = ({ x, y }: Point) => `${x},${y}`;
  const addEdge = (from: Point, to: Point) =>
    edgesByStart.set(getPointKey(from), [...(edgesByStart.get(getPointKey(from)) ?? []), [from, to]]);

  const { runs } = mask;
  for (let i = 0; i < runs.length; i += 3) {
    const [x, top, bottom] = runs.subarray(i, i + 3);
    addEdge({ x, y: top }, { x: x + 1, y: top });
    addEdge({ x: x + 1, y: bottom }, { x, y: bottom });
  }
  forEachVerticalEdge(mask, (x, top, bottom, isLeftEdge) =>
    addEdge({ x, y: isLeftEdge ? bottom : top }, { x, y: isLeftEdge ? top : bottom }),
  );

  const rings: Ring[] = [];
  for (const startEdges of edgesByStart.values()) {
    while (startEdges.length > 0) {
      const [start, secondPoint] = startEdges.pop()!;
      const ring = [start];
      for (let point = secondPoint; point.x !== start.x || point.y !== start.y;) {
        const edges = edgesByStart.get(getPointKey(point))!;
        const from = ring[ring.length - 1];
        // Where two pixels are diagonally adjacent, the left turn keeps them in one ring (8-connectivity).
        const leftTurnIndex = edges.findIndex(([, to]) => computeCrossProduct(from, point, to) < 0);
        ring.push(point);
        point = edges.splice(Math.max(leftTurnIndex, 0), 1)[0][1];
      }
      rings.push(
        ring.filter(
          (point, i) => computeCrossProduct(ring.at(i - 1)!, point, ring[(i + 1) % ring.length]) !== 0,
        ),
      );
    }
  }
  return rings;
}

function computeCrossProduct(from: Point, point: Point, to: Point): number {
  return (point.x - from.x) * (to.y - point.y) - (point.y - from.y) * (to.x - point.x);
}
