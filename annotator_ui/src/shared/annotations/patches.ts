import { subtractMask } from "../masks/algebra";
import { EMPTY_SHAPE, type Shape } from "./shapes";

/**
 * The optimistic update of one shape, displayed until the server responds. A null `change` removes the shape.
 */
export interface ShapePatch {
  frame: number;
  trackId: number;
  change: Partial<Shape> | null;
}

export function applyPatch(shapes: readonly Shape[], { trackId, change }: ShapePatch): readonly Shape[] {
  if (change === null) return shapes.filter((shape) => shape.trackId !== trackId);
  const existingShape = shapes.find((shape) => shape.trackId === trackId);
  const patchedShape: Shape = { ...EMPTY_SHAPE, ...existingShape, ...change, trackId };
  const patchedShapes = existingShape
    ? shapes.map((shape) => (shape === existingShape ? patchedShape : shape))
    : [...shapes, patchedShape];
  if (!change.mask || patchedShape.origin !== "manual") return patchedShapes;
  return patchedShapes.map((otherShape) => {
    if (otherShape === patchedShape || !otherShape.mask || otherShape.depth > patchedShape.depth)
      return otherShape;
    const mask = subtractMask(otherShape.mask, change.mask!);
    return mask === otherShape.mask ? otherShape : { ...otherShape, mask };
  });
}

/** Returns the patch that reverts `patch` on `shapes`. */
export function invertPatch(shapes: readonly Shape[], patch: ShapePatch): ShapePatch {
  const existingShape = shapes.find((shape) => shape.trackId === patch.trackId);
  if (!existingShape || !patch.change) return { ...patch, change: existingShape ?? null };
  const fieldNames = Object.keys(patch.change) as (keyof Shape)[];
  return { ...patch, change: Object.fromEntries(fieldNames.map((name) => [name, existingShape[name]])) };
}
