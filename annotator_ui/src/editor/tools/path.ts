import type { Point } from "../../shared/masks/mask";
import { getDistance } from "../../shared/masks/rect";
import type { PointerInput } from "../model/state/tool";

const TRACE_SPACING = 8;
// The second press of a double click is within this many CSS pixels of the first.
const DOUBLE_CLICK_DISTANCE = 2;

/** Collects points from clicks, or from pointer moves while Shift or the button is held. */
export class PathBuilder {
  readonly points: Point[];
  private pointerPosition: Point;
  private isPressed = false;

  constructor(start: Point) {
    this.points = [start];
    this.pointerPosition = start;
  }

  onPointerDown(position: Point, zoom: number): void {
    this.isPressed = true;
    this.appendPoint(position, DOUBLE_CLICK_DISTANCE / zoom);
  }

  onPointerUp(): void {
    this.isPressed = false;
  }

  onPointerMove({ position, shiftKey }: PointerInput, zoom: number): void {
    this.pointerPosition = position;
    if (shiftKey || this.isPressed) this.appendPoint(position, TRACE_SPACING / zoom);
  }

  /** Returns `points`, followed by the current pointer position. */
  get previewPoints(): Point[] {
    return [...this.points, this.pointerPosition];
  }

  private appendPoint(position: Point, minSpacing: number): void {
    if (getDistance(position, this.points[this.points.length - 1]) >= minSpacing) this.points.push(position);
  }
}
