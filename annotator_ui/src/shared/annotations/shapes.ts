import type { Schemas } from "../api/types";
import { hasPixel, type Mask, type Point, type Rect } from "../masks/mask";
import type { Ring } from "../masks/rasterize";
import { containsPoint, getHeight, getWidth } from "../masks/rect";

/**
 * The stored version that an edit is based on, and the key of the unsent edit applied on top of it, if any.
 */
export interface BaseVersion {
  version: number;
  edit: string | null;
}

/** The track id under which a frame's ignore region is edited like an object's mask. */
export const IGNORE_TRACK_ID = 0;

/** The box and mask of one track in one frame. */
export interface Shape {
  trackId: number;
  base: BaseVersion;
  box: Rect | null;
  /** The key of this tab's edit that set `box`. It is unset when the shape is refetched. */
  boxEdit?: string;
  interpolated: boolean;
  /** If true, an unsent edit is waiting for the model's response, so `mask` is not final. */
  provisional?: boolean;
  /** The mask is null until it has been generated or drawn, and empty if the object is not visible. */
  mask: Mask | null;
  /** The ignore region's mask, including the pixels that objects cover. */
  unclippedMask?: Mask;
  polygons: readonly Ring[] | null;
  origin: Schemas["ShapeView"]["origin"];
  approved: boolean;
  depth: number;
  isUncertain: boolean;
  reason: string | null;
  stale: boolean;
  /** The mask before the last regeneration, or null if that did not change it. */
  previousMask: Mask | null;
}

export type ShapeState = "manual" | "approved" | "uncertain" | "generated" | "box";

export function getShapeState(shape: Shape): ShapeState {
  if (shape.origin === null) return "box";
  if (shape.origin === "manual") return "manual";
  return shape.approved ? "approved" : shape.isUncertain ? "uncertain" : "generated";
}

export const isUnreviewed = (shape: Shape) => ["uncertain", "generated"].includes(getShapeState(shape));

/** Returns the bounds of the shape's mask or, if the mask is empty or missing, its box. */
export const getShapeBounds = (shape: Shape): Rect | null =>
  shape.mask?.area ? shape.mask.bounds : shape.box;

export const EMPTY_SHAPE: Omit<Shape, "trackId"> = {
  base: { version: 0, edit: null },
  box: null,
  interpolated: false,
  mask: null,
  polygons: null,
  origin: null,
  approved: false,
  depth: 0,
  isUncertain: false,
  reason: null,
  stale: false,
  previousMask: null,
};

/** Returns the shape whose mask contains `point` or, if there is none, the smallest box that contains it. */
export function findShapeAt(shapes: readonly Shape[], point: Point): Shape | undefined {
  const getArea = (box: Rect) => getWidth(box) * getHeight(box);
  return (
    shapes.findLast(({ mask }) => mask && hasPixel(mask, point)) ??
    shapes
      .filter(({ box }) => box && containsPoint(box, point))
      .sort((a, b) => getArea(a.box!) - getArea(b.box!))[0]
  );
}
