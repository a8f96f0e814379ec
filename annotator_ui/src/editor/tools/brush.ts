import { subtractMask, unionMasks } from "../../shared/masks/algebra";
import { areMasksEqual, type Mask, type Point } from "../../shared/masks/mask";
import { getPixelCenter, rasterizeStroke } from "../../shared/masks/rasterize";
import type { EditTarget, PointerInput, Tool, ToolContext, ToolPreview } from "../model/state/tool";

type BrushToolState =
  | { name: "idle" }
  | { name: "painting"; target: EditTarget; draftMask: Mask; isErasing: boolean }
  | { name: "sizing"; startX: number; startSize: number };

/**
 * Paints or erases, depending on `mode`. The right button inverts the mode, and with Alt it sets the brush
 * size.
 */
export class BrushTool implements Tool {
  private state: BrushToolState = { name: "idle" };
  private position: Point | null = null;

  constructor(
    private readonly context: ToolContext,
    private readonly mode: "paint" | "erase",
  ) {}

  get isBusy(): boolean {
    return this.state.name === "painting";
  }

  onPointerDown(pointer: PointerInput): void {
    this.position = pointer.position;
    if (pointer.isRightButton && pointer.altKey) {
      this.state = { name: "sizing", startX: pointer.screenPosition.x, startSize: this.context.brushSize };
    } else if (this.context.canEdit()) {
      const target = this.context.getTarget();
      const isErasing = (this.mode === "erase") !== pointer.isRightButton;
      this.state = { name: "painting", target, draftMask: target.mask, isErasing };
      this.onPointerMove(pointer);
    }
  }

  onPointerMove({ position, screenPosition }: PointerInput): void {
    const { state, context } = this;
    if (state.name === "sizing") {
      context.brushSize = state.startSize + (screenPosition.x - state.startX) / context.zoom;
      return;
    }
    if (state.name === "painting") {
      const stroke = rasterizeStroke(
        this.position ?? position,
        position,
        context.brushSize,
        context.frameSize,
      );
      state.draftMask = (state.isErasing ? subtractMask : unionMasks)(state.draftMask, stroke);
    }
    this.position = position;
  }

  onPointerUp(): void {
    this.finishGesture();
  }

  onPointerLeave(): void {
    if (this.state.name === "idle") this.position = null;
  }

  finishGesture(): void {
    const { state } = this;
    this.cancelGesture();
    if (state.name === "painting" && !areMasksEqual(state.draftMask, state.target.mask)) {
      this.context.saveMask(state.target, state.isErasing ? "Erase" : "Brush", state.draftMask);
    }
  }

  cancelGesture(): void {
    this.state = { name: "idle" };
  }

  getPreview(): ToolPreview {
    return {
      cursor: "crosshair",
      draftMask: this.state.name === "painting" ? this.state.draftMask : undefined,
      brush: this.position
        ? { position: getPixelCenter(this.position), diameter: this.context.brushSize }
        : undefined,
    };
  }
}
