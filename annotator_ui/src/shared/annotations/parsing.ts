import type { Schemas } from "../api/types";
import { EMPTY_MASK } from "../masks/mask";
import { createRectFromCorners } from "../masks/rect";
import { decodeRle } from "../masks/rle";
import { EMPTY_SHAPE, IGNORE_TRACK_ID, type Shape } from "./shapes";

type WithPlainArrays<T> = Omit<T, "box" | "polygons"> & { box: number[]; polygons: number[][][] | null };
export type ShapeResponse = WithPlainArrays<Schemas["ShapeView"]>;

export function parseShape(response: ShapeResponse, height: number): Shape {
  return {
    trackId: response.track_id,
    base: { version: response.version, edit: null },
    box: createRectFromCorners(response.box),
    interpolated: response.box_origin === "interpolated",
    mask: response.rle === null ? null : decodeRle(response.rle, height),
    polygons: response.polygons?.map((ring) => ring.map(([x, y]) => ({ x, y }))) ?? null,
    origin: response.origin,
    approved: response.approved,
    depth: response.depth,
    isUncertain: response.doubtful,
    reason: response.reason,
    stale: response.stale,
    previousMask: response.earlier_rle === null ? null : decodeRle(response.earlier_rle, height),
  };
}

export function parseFrame(
  response: Omit<Schemas["FrameView"], "shapes"> & { shapes: ShapeResponse[] },
  height: number,
): Shape[] {
  const [mask, unclippedMask] = [response.ignore_rle, response.uncut_ignore_rle].map((rle) =>
    rle ? decodeRle(rle, height) : EMPTY_MASK,
  );
  const ignoreRegion = {
    ...EMPTY_SHAPE,
    trackId: IGNORE_TRACK_ID,
    base: { version: response.ignore_version, edit: null },
    mask,
    unclippedMask,
  };
  return [ignoreRegion, ...response.shapes.map((shape) => parseShape(shape, height))];
}
