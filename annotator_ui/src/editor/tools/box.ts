import type { Point, Rect } from "../../shared/masks/mask";
import * as rects from "../../shared/masks/rect";
import {
  DRAG_THRESHOLD,
  type EditTarget,
  HIT_RADIUS,
  type PointerInput,
  type Tool,
  type ToolContext,
  type ToolPreview,
} from "../model/state/tool";

type BoxEdge = keyof Rect;

type BoxToolState =
  | { name: "idle" }
  | { name: "drawing"; target: EditTarget; start: PointerInput; box: Rect }
  | { name: "adjusting"; target: EditTarget; start: PointerInput; box: Rect; edges: readonly BoxEdge[] };

const ALL_EDGES: readonly BoxEdge[] = ["x0", "y0", "x1", "y1"];
const CURSORS: Record<string, string> = {
  "": "crosshair",
  x0: "ew-resize",
  x1: "ew-resize",
  y0: "ns-resize",
  y1: "ns-resize",
  x0y0: "nwse-resize",
  x1y1: "nwse-resize",
  x0y1: "nesw-resize",
  x1y0: "nesw-resize",
  x0y0x1y1: "move",
};

/** Draws a box with a drag or two clicks, and moves or resizes the selected track's box. */
export class BoxTool implements Tool {
  private state: BoxToolState = { name: "idle" };
  private position: Point | null = null;

  constructor(private readonly context: ToolContext) {}

  get isBusy(): boolean {
    return this.state.name !== "idle";
  }

  onPointerDown(start: PointerInput): void {
    if (start.isRightButton) return this.cancelGesture();
    if (this.isBusy || !this.context.canEdit()) return;
    const target = this.context.getTarget();
    const edges = this.findEdgesAt(target.box, start.position);
    this.state =
      target.box && edges.length > 0
        ? { name: "adjusting", target, start, box: target.box, edges }
        : { name: "drawing", target, start, box: rects.createRectFromPoints(start.position, start.position) };
  }

  onPointerMove({ position }: PointerInput): void {
    const { state } = this;
    this.position = position;
    if (state.name === "drawing") state.box = rects.createRectFromPoints(state.start.position, position);
    if (state.name === "adjusting") {
      const box = { ...state.target.box! };
      for (const edge of state.edges)
        box[edge] +=
          edge[0] === "x" ? position.x - state.start.position.x : position.y - state.start.position.y;
      state.box = rects.createRectFromPoints({ x: box.x0, y: box.y0 }, { x: box.x1, y: box.y1 });
    }
  }

  onPointerUp(pointer: PointerInput): void {
    const { state } = this;
    if (state.name === "idle") return;
    this.onPointerMove(pointer);
    if (rects.getDistance(pointer.screenPosition, state.start.screenPosition) >= DRAG_THRESHOLD)
      this.finishGesture();
    else if (state.name === "adjusting") this.cancelGesture();
  }

  onPointerLeave(): void {
    this.position = null;
  }

  finishGesture(): void {
    const { state } = this;
    this.cancelGesture();
    if (state.name === "idle") return;
    const clippedBox = rects.intersectRects(state.box, rects.createRectFromSize(this.context.frameSize));
    if (rects.getWidth(clippedBox) < 1 || rects.getHeight(clippedBox) < 1) return;
    this.context.saveBox(state.target, state.name === "drawing" ? clippedBox : state.box);
  }

  cancelGesture(): void {
    this.state = { name: "idle" };
  }

  getPreview(): ToolPreview {
    const { state, position } = this;
    const box = state.name === "idle" ? this.context.getTarget().box : state.box;
    const edges =
      state.name === "adjusting"
        ? state.edges
        : state.name === "idle" && position
          ? this.findEdgesAt(box, position)
          : [];
    return {
      cursor: CURSORS[edges.join("")],
      box: box ?? undefined,
      handles: box ? getHandles(box) : undefined,
      crosshair: edges.length === 0 && position ? position : undefined,
    };
  }

  /** Returns the edges of `box` that a drag from `position` would move. */
  private findEdgesAt(box: Rect | null, position: Point): readonly BoxEdge[] {
    const maxDistance = HIT_RADIUS / this.context.zoom;
    if (!box || !rects.containsPoint(rects.expandRect(box, maxDistance), position)) return [];
    const findNearerEdge = (coordinate: number, a: BoxEdge, b: BoxEdge) => {
      const edge = Math.abs(coordinate - box[a]) <= Math.abs(coordinate - box[b]) ? a : b;
      return Math.abs(coordinate - box[edge]) <= maxDistance ? [edge] : [];
    };
    const edges = [...findNearerEdge(position.x, "x0", "x1"), ...findNearerEdge(position.y, "y0", "y1")];
    return edges.length > 0 ? edges : ALL_EDGES;
  }
}

function getHandles(box: Rect): Point[] {
  const center = rects.getCenter(box);
  return [box.x0, center.x, box.x1]
    .flatMap((x) => [box.y0, center.y, box.y1].map((y) => ({ x, y })))
    .toSpliced(4, 1);
}
