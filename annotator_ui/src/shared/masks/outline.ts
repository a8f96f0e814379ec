import { areMasksEqual, type Mask, type Point, type Size } from "./mask";
import { fillRings, type Ring } from "./rasterize";
import { getDistance, getHeight, getWidth, projectOntoSegment } from "./rect";
import { traceRings } from "./trace";

/**
 * An editable vertex of an outline. `boundaryPoints` is the exact pixel boundary up to the next vertex. It is
 * kept until that edge is edited, so an edit changes no pixel on other edges.
 */
export interface Vertex {
  position: Point;
  boundaryPoints: readonly Point[];
}

export type Outline = readonly (readonly Vertex[])[];

export interface VertexIndex {
  ring: number;
  index: number;
}

/**
 * Returns an outline from `polygons` if they fill exactly `mask`, and otherwise from the traced boundary of
 * `mask`.
 */
export function createOutline(mask: Mask, polygons: readonly Ring[] | null, size: Size): Outline {
  const rings = polygons && areMasksEqual(fillRings(polygons, size), mask) ? polygons : traceRings(mask);
  const tolerance = Math.max(1.1, Math.hypot(getWidth(mask.bounds), getHeight(mask.bounds)) / 150);
  return rings.map((ring) => selectVertices(ring, tolerance));
}

export function getOutlineRings(outline: Outline): Ring[] {
  return outline.map((ring) => ring.flatMap(({ position, boundaryPoints }) => [position, ...boundaryPoints]));
}

function selectVertices(ring: Ring, tolerance: number): Vertex[] {
  const getPoint = (index: number) => ring[index % ring.length];
  const isPixelEdge = (a: Point, b: Point) =>
    (a.x === b.x || a.y === b.y) && [a.x, a.y, b.x, b.y].every(Number.isInteger);
  const vertexIndices = new Set([0]);
  ring.forEach((position, index) => {
    if (!isPixelEdge(position, getPoint(index + 1))) vertexIndices.add(index).add((index + 1) % ring.length);
  });
  const listSegments = () =>
    [...vertexIndices].sort((a, b) => a - b).map((from, i, indices) => [from, indices[i + 1] ?? ring.length]);

  // Apply Douglas-Peucker simplification to the segments between the vertices that the user placed.
  for (const pendingSegments = listSegments(); pendingSegments.length > 0;) {
    const [from, to] = pendingSegments.pop()!;
    let [farthestIndex, maxDistance] = [-1, tolerance];
    for (let index = from + 1; index < to; index++) {
      const pointDistance = getDistance(
        ring[index],
        projectOntoSegment(ring[index], getPoint(from), getPoint(to)),
      );
      if (pointDistance > maxDistance) [farthestIndex, maxDistance] = [index, pointDistance];
    }
    if (farthestIndex < 0) continue;
    vertexIndices.add(farthestIndex);
    pendingSegments.push([from, farthestIndex], [farthestIndex, to]);
  }
  if (vertexIndices.size < 3) return ring.map(createVertex);
  return listSegments().map(([from, to]) => ({
    position: ring[from],
    boundaryPoints: ring.slice(from + 1, to),
  }));
}

const createVertex = (position: Point): Vertex => ({ position, boundaryPoints: [] });

/**
 * Replaces the `deleteCount` vertices after `precedingVertex` with `points`. The affected edges become
 * straight.
 */
function spliceVertices(
  outline: Outline,
  precedingVertex: VertexIndex,
  deleteCount: number,
  points: readonly Point[],
): Outline {
  const ring = outline[precedingVertex.ring];
  const rotatedRing = [...ring.slice(precedingVertex.index), ...ring.slice(0, precedingVertex.index)];
  const editedRing = [
    createVertex(rotatedRing[0].position),
    ...points.map(createVertex),
    ...rotatedRing.slice(deleteCount + 1),
  ];
  return editedRing.length < 3
    ? outline.toSpliced(precedingVertex.ring, 1)
    : outline.with(precedingVertex.ring, editedRing);
}

const getPreviousVertex = (outline: Outline, { ring, index }: VertexIndex): VertexIndex => ({
  ring,
  index: (index + outline[ring].length - 1) % outline[ring].length,
});

export const moveVertex = (outline: Outline, vertex: VertexIndex, to: Point) =>
  spliceVertices(outline, getPreviousVertex(outline, vertex), 1, [to]);
export const deleteVertex = (outline: Outline, vertex: VertexIndex) =>
  spliceVertices(outline, getPreviousVertex(outline, vertex), 1, []);
export const insertVertex = (outline: Outline, precedingVertex: VertexIndex, position: Point) =>
  spliceVertices(outline, precedingVertex, 0, [position]);

/** Replaces the shorter section of a ring between the vertices `from` and `to` with `path`. */
export function replaceSection(
  outline: Outline,
  from: VertexIndex,
  to: VertexIndex,
  path: readonly Point[],
): Outline {
  const ring = outline[from.ring];
  const countEdges = (a: VertexIndex, b: VertexIndex) => (b.index - a.index + ring.length) % ring.length;
  const measureLength = (a: VertexIndex, b: VertexIndex) => {
    const getPosition = (offset: number) => ring[(a.index + offset) % ring.length].position;
    return Array.from({ length: countEdges(a, b) }, (_, i) =>
      getDistance(getPosition(i), getPosition(i + 1)),
    ).reduce((sum, length) => sum + length, 0);
  };
  return measureLength(from, to) <= measureLength(to, from)
    ? spliceVertices(outline, from, countEdges(from, to) - 1, path)
    : spliceVertices(outline, to, countEdges(to, from) - 1, path.toReversed());
}

export const findNearestVertex = (outline: Outline, point: Point, maxDistance: number) =>
  findNearestIndex(outline, maxDistance, (position) => getDistance(point, position));

/** Returns the start vertex of the edge nearest to `point`, or null if none is within `maxDistance`. */
export const findNearestEdge = (outline: Outline, point: Point, maxDistance: number) =>
  findNearestIndex(outline, maxDistance, (position, nextPosition) =>
    getDistance(point, projectOntoSegment(point, position, nextPosition)),
  );

function findNearestIndex(
  outline: Outline,
  maxDistance: number,
  measureDistance: (position: Point, nextPosition: Point) => number,
): VertexIndex | null {
  let nearestIndex: VertexIndex | null = null;
  outline.forEach((vertices, ring) =>
    vertices.forEach(({ position }, index) => {
      const vertexDistance = measureDistance(position, vertices[(index + 1) % vertices.length].position);
      if (vertexDistance <= maxDistance) [nearestIndex, maxDistance] = [{ ring, index }, vertexDistance];
    }),
  );
  return nearestIndex;
}
