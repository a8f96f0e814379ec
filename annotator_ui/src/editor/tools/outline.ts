import { areMasksEqual, type Mask, type Point } from "../../shared/masks/mask";
import * as outlines from "../../shared/masks/outline";
import type { Outline, VertexIndex } from "../../shared/masks/outline";
import { fillRings } from "../../shared/masks/rasterize";
import { getDistance, projectOntoSegment } from "../../shared/masks/rect";
import {
  type EditTarget,
  HIT_RADIUS,
  type PointerInput,
  type Tool,
  type ToolContext,
  type ToolPreview,
} from "../model/state/tool";
import { PathBuilder } from "./path";
import { SelectTool } from "./select";

interface ActiveOutline {
  target: EditTarget;
  outline: Outline;
}

type RedrawingState = { name: "redrawing"; from: VertexIndex; path: PathBuilder; isTracing: boolean };
type OutlineToolState =
  | { name: "idle" }
  | { name: "selecting" }
  | {
      name: "dragging";
      label: string;
      start: Point;
      applyDrag: (position: Point) => Outline;
      draggedOutline: Outline | null;
    }
  | RedrawingState;

/** Edits the vertices of the selected mask. Away from the outline, it selects and pans. */
export class OutlineTool implements Tool {
  private state: OutlineToolState = { name: "idle" };
  private activeOutline: ActiveOutline | null = null;
  private position: Point | null = null;
  private readonly selectTool: SelectTool;

  constructor(private readonly context: ToolContext) {
    this.selectTool = new SelectTool(context);
  }

  get isBusy(): boolean {
    return this.state.name === "dragging" || this.state.name === "redrawing";
  }

  onPointerDown(pointer: PointerInput): void {
    this.position = pointer.position;
    if (pointer.isRightButton) this.undoLastPoint();
    else if (this.state.name === "redrawing") this.continueRedraw(this.state, pointer.position);
    else this.startGesture(pointer);
  }

  onPointerMove(pointer: PointerInput): void {
    const { state } = this;
    this.position = pointer.position;
    if (state.name === "selecting") this.selectTool.onPointerMove(pointer);
    if (
      state.name === "dragging" &&
      (state.draggedOutline || getDistance(pointer.position, state.start) * this.context.zoom >= 2)
    ) {
      state.draggedOutline = state.applyDrag(pointer.position);
    }
    if (state.name === "redrawing") {
      // The Shift press that started the redraw must be released before Shift enables tracing.
      state.isTracing ||= !pointer.shiftKey;
      state.path.onPointerMove(
        { ...pointer, shiftKey: pointer.shiftKey && state.isTracing },
        this.context.zoom,
      );
    }
  }

  onPointerUp(pointer: PointerInput): void {
    const { state } = this;
    if (state.name === "redrawing") return state.path.onPointerUp();
    this.finishGesture();
    if (state.name === "selecting") this.selectTool.onPointerUp(pointer);
  }

  undoLastPoint(): void {
    if (this.state.name !== "redrawing") return this.cancelGesture();
    this.state.path.points.pop();
    if (this.state.path.points.length === 0) this.cancelGesture();
  }

  finishGesture(): void {
    const { state } = this;
    if (state.name === "dragging" && state.draggedOutline)
      this.saveOutline(state.label, state.draggedOutline);
    if (state.name === "redrawing" && state.path.points.length > 1) {
      this.endRedraw(state, this.findEndVertex(state, state.path.points.at(-1)!, Infinity)!);
    }
    this.cancelGesture();
  }

  cancelGesture(): void {
    this.state = { name: "idle" };
  }

  getPreview(): ToolPreview {
    const { state } = this;
    const { target, outline: savedOutline } = this.getActiveOutline();
    const draggedOutline = state.name === "dragging" ? state.draggedOutline : null;
    const outline = draggedOutline ?? savedOutline;
    const activeHandle = (draggedOutline ? this.position : this.findHandleAtPointer(outline)) ?? undefined;
    const rings = outline.map((ring) => ring.map(({ position }) => position));
    const paths = rings.map((points) => ({ points, isClosed: true }));
    if (state.name === "redrawing") paths.push({ points: state.path.previewPoints, isClosed: false });
    return {
      cursor: state.name === "redrawing" ? "crosshair" : activeHandle ? "move" : "default",
      draftMask: draggedOutline ? this.fillOutline(draggedOutline) : target.mask,
      paths,
      handles: rings.flat(),
      activeHandle,
    };
  }

  /**
   * Returns the outline that is being edited. It is rebuilt after an undo or another user's edit, but not
   * after a regeneration.
   */
  private getActiveOutline(): ActiveOutline {
    const { activeOutline } = this;
    if (activeOutline && this.isBusy) return activeOutline;
    const target = this.context.getTarget();
    if (activeOutline?.target.frame === target.frame && activeOutline.target.trackId === target.trackId) {
      if (areMasksEqual(activeOutline.target.mask, target.mask))
        return (this.activeOutline = { ...activeOutline, target });
      if (activeOutline.target.isGenerated && target.isGenerated && activeOutline.target.mask.area > 0)
        return activeOutline;
    }
    return (this.activeOutline = {
      target,
      outline: outlines.createOutline(target.mask, target.polygons, this.context.frameSize),
    });
  }

  private startGesture(pointer: PointerInput): void {
    const { outline } = this.getActiveOutline();
    const { position } = pointer;
    const vertex = outlines.findNearestVertex(outline, position, this.hitRadius);
    const edge = outlines.findNearestEdge(outline, position, this.hitRadius);
    if (!edge) {
      this.state = { name: "selecting" };
      this.selectTool.onPointerDown(pointer);
    } else if (!this.context.canEdit()) {
      return;
    } else if (pointer.shiftKey) {
      const from = vertex ?? outlines.findNearestVertex(outline, position, Infinity)!;
      this.state = {
        name: "redrawing",
        from,
        path: new PathBuilder(outline[from.ring][from.index].position),
        isTracing: false,
      };
    } else if (pointer.altKey) {
      if (vertex) this.saveOutline("Delete vertex", outlines.deleteVertex(outline, vertex));
    } else if (vertex) {
      const applyDrag = (to: Point) => outlines.moveVertex(outline, vertex, to);
      this.state = {
        name: "dragging",
        label: "Move vertex",
        start: position,
        applyDrag,
        draggedOutline: null,
      };
    } else {
      const applyDrag = (to: Point) => outlines.insertVertex(outline, edge, to);
      this.state = {
        name: "dragging",
        label: "Insert vertex",
        start: position,
        applyDrag,
        draggedOutline: applyDrag(position),
      };
    }
  }

  private continueRedraw(state: RedrawingState, position: Point): void {
    const to = this.findEndVertex(state, position, this.hitRadius);
    if (to) this.endRedraw(state, to);
    else state.path.onPointerDown(position, this.context.zoom);
  }

  private endRedraw({ from, path }: RedrawingState, to: VertexIndex): void {
    this.saveOutline(
      "Redraw outline",
      outlines.replaceSection(this.getActiveOutline().outline, from, to, path.points.slice(1)),
    );
  }

  /** Returns the nearest vertex, other than `from`, at which the redraw can end. */
  private findEndVertex({ from }: RedrawingState, position: Point, maxDistance: number): VertexIndex | null {
    const nearestVertex = outlines.findNearestVertex(
      [this.getActiveOutline().outline[from.ring].toSpliced(from.index, 1)],
      position,
      maxDistance,
    );
    return (
      nearestVertex && {
        ring: from.ring,
        index: nearestVertex.index + (nearestVertex.index >= from.index ? 1 : 0),
      }
    );
  }

  /** Returns the vertex under the pointer, or the point on an edge at which a click would insert one. */
  private findHandleAtPointer(outline: Outline): Point | null {
    if (!this.position) return null;
    const vertex = outlines.findNearestVertex(outline, this.position, this.hitRadius);
    if (vertex) return outline[vertex.ring][vertex.index].position;
    const edge = outlines.findNearestEdge(outline, this.position, this.hitRadius);
    if (!edge || this.isBusy) return null;
    const ring = outline[edge.ring];
    return projectOntoSegment(
      this.position,
      ring[edge.index].position,
      ring[(edge.index + 1) % ring.length].position,
    );
  }

  private saveOutline(label: string, outline: Outline): void {
    const { target } = this.getActiveOutline();
    const mask = this.fillOutline(outline);
    this.cancelGesture();
    this.activeOutline = { target: { ...target, mask, isGenerated: false }, outline };
    this.context.saveMask(target, label, mask, { polygons: outlines.getOutlineRings(outline) });
  }

  private fillOutline(outline: Outline): Mask {
    return fillRings(outlines.getOutlineRings(outline), this.context.frameSize);
  }

  private get hitRadius(): number {
    return HIT_RADIUS / this.context.zoom;
  }
}
