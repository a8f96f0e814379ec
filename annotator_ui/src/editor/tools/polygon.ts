import { subtractMask, unionMasks } from "../../shared/masks/algebra";
import { areMasksEqual, EMPTY_MASK, type Mask, type Point } from "../../shared/masks/mask";
import { fillPath, fillRings, orientRing } from "../../shared/masks/rasterize";
import { getDistance } from "../../shared/masks/rect";
import {
  type EditTarget,
  HIT_RADIUS,
  type PointerInput,
  type Tool,
  type ToolContext,
  type ToolPreview,
} from "../model/state/tool";
import { PathBuilder } from "./path";

type PolygonDrawingState = { name: "drawing"; target: EditTarget; path: PathBuilder; isClosing: boolean };
type PolygonToolState = { name: "idle" } | PolygonDrawingState;

const EDIT_LABELS = { replace: "Draw polygon", add: "Add polygon", subtract: "Subtract polygon" };

/** Draws a polygon that replaces the mask, is added to it or is subtracted from it, depending on `mode`. */
export class PolygonTool implements Tool {
  private state: PolygonToolState = { name: "idle" };

  constructor(
    private readonly context: ToolContext,
    private readonly mode: keyof typeof EDIT_LABELS,
  ) {}

  get isBusy(): boolean {
    return this.state.name === "drawing";
  }

  onPointerDown({ position, isRightButton }: PointerInput): void {
    const { state, context } = this;
    if (isRightButton) {
      this.undoLastPoint();
    } else if (state.name === "idle") {
      if (!context.canEdit()) return;
      this.state = {
        name: "drawing",
        target: context.getTarget(),
        path: new PathBuilder(position),
        isClosing: false,
      };
      this.state.path.onPointerDown(position, context.zoom);
    } else if (this.isNearFirstVertex(state, position)) {
      this.finishGesture();
    } else {
      state.path.onPointerDown(position, context.zoom);
    }
  }

  onPointerMove(pointer: PointerInput): void {
    if (this.state.name !== "drawing") return;
    this.state.path.onPointerMove(pointer, this.context.zoom);
    this.state.isClosing = this.isNearFirstVertex(this.state, pointer.position);
  }

  onPointerUp(): void {
    if (this.state.name === "drawing") this.state.path.onPointerUp();
  }

  undoLastPoint(): void {
    if (this.state.name !== "drawing") return;
    this.state.path.points.pop();
    if (this.state.path.points.length === 0) this.cancelGesture();
  }

  finishGesture(): void {
    const { state, context, mode } = this;
    this.cancelGesture();
    if (state.name !== "drawing") return;
    const { target, path } = state;
    // A zero-area polygon, such as two accidental clicks, must not clear the mask.
    if (fillPath(path.points, context.frameSize).area === 0) return;
    const mask = this.applyPolygon(target, path.points);
    if (mode !== "replace" && areMasksEqual(mask, target.mask)) return;
    const existingPolygons = mode === "replace" ? [] : (target.polygons ?? []);
    const polygons = [...existingPolygons, orientRing(path.points, mode === "subtract" ? "hole" : "part")];
    context.saveMask(target, EDIT_LABELS[mode], mask, {
      polygons: areMasksEqual(fillRings(polygons, context.frameSize), mask) ? polygons : undefined,
      isReplacement: mode === "replace",
    });
  }

  cancelGesture(): void {
    this.state = { name: "idle" };
  }

  getPreview(): ToolPreview {
    if (this.state.name !== "drawing") return { cursor: "crosshair" };
    const { target, path, isClosing } = this.state;
    return {
      cursor: isClosing ? "pointer" : "crosshair",
      draftMask: this.applyPolygon(target, path.previewPoints),
      paths: [{ points: path.previewPoints, isClosed: false }],
      handles: path.points,
      activeHandle: isClosing ? path.points[0] : undefined,
    };
  }

  private isNearFirstVertex({ path }: PolygonDrawingState, position: Point): boolean {
    return path.points.length >= 3 && getDistance(position, path.points[0]) * this.context.zoom <= HIT_RADIUS;
  }

  private applyPolygon(target: EditTarget, points: readonly Point[]): Mask {
    const initialMask = this.mode === "replace" ? EMPTY_MASK : target.mask;
    return (this.mode === "subtract" ? subtractMask : unionMasks)(
      initialMask,
      fillPath(points, this.context.frameSize),
    );
  }
}
