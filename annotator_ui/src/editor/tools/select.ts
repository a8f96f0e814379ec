import type { Point } from "../../shared/masks/mask";
import { getDistance } from "../../shared/masks/rect";
import {
  DRAG_THRESHOLD,
  type PointerInput,
  type Tool,
  type ToolContext,
  type ToolPreview,
} from "../model/state/tool";

type SelectToolState =
  { name: "idle"; hoveredTrackId: number | null } | { name: "pressed" | "panning"; screenPosition: Point };

/** Selects a track on a click, and pans on a drag. */
export class SelectTool implements Tool {
  readonly isBusy = false;
  private state: SelectToolState = { name: "idle", hoveredTrackId: null };

  constructor(protected readonly context: ToolContext) {}

  onPointerDown({ screenPosition, isRightButton }: PointerInput): void {
    if (!isRightButton) this.state = { name: "pressed", screenPosition };
  }

  onPointerMove({ position, screenPosition }: PointerInput): void {
    const { state } = this;
    if (state.name === "idle") {
      this.state = { name: "idle", hoveredTrackId: this.context.findTrackAt(position) };
    } else if (
      state.name === "panning" ||
      getDistance(screenPosition, state.screenPosition) >= DRAG_THRESHOLD
    ) {
      this.context.panBy(
        screenPosition.x - state.screenPosition.x,
        screenPosition.y - state.screenPosition.y,
      );
      this.state = { name: "panning", screenPosition };
    }
  }

  onPointerUp({ position }: PointerInput): void {
    const isClick = this.state.name === "pressed";
    this.cancelGesture();
    if (isClick) this.onClick(position);
  }

  protected onClick(position: Point): void {
    this.context.selectTrack(this.context.findTrackAt(position));
  }

  onPointerLeave(): void {
    if (this.state.name === "idle") this.cancelGesture();
  }

  finishGesture(): void {
    this.cancelGesture();
  }

  cancelGesture(): void {
    this.state = { name: "idle", hoveredTrackId: null };
  }

  getPreview(): ToolPreview {
    if (this.state.name !== "idle") return { cursor: this.state.name === "panning" ? "grabbing" : "default" };
    return {
      cursor: this.state.hoveredTrackId === null ? "default" : "pointer",
      hoveredTrackId: this.state.hoveredTrackId,
    };
  }
}
