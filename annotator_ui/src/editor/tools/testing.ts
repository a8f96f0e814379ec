import { vi } from "vitest";
import { EMPTY_MASK, type Mask, type Rect } from "../../shared/masks/mask";
import type { EditTarget, PointerInput, SaveOptions, Tool, ToolContext } from "../model/state/tool";

/** An in-memory `ToolContext` with one mask, for testing a tool without a browser. */
export class FakeToolContext implements ToolContext {
  frameSize = { width: 200, height: 120 };
  zoom = 2;
  brushSize = 1;
  isLocked = false;
  currentTarget: EditTarget;
  savedMasks: { target: EditTarget; label: string; mask: Mask; options: SaveOptions }[] = [];
  savedBoxes: Rect[] = [];
  findTrackAt = vi.fn<ToolContext["findTrackAt"]>(() => null);
  selectTrack = vi.fn<ToolContext["selectTrack"]>();
  setCommentPosition = vi.fn<ToolContext["setCommentPosition"]>();
  panBy = vi.fn<ToolContext["panBy"]>();
  segmentMask = vi.fn<ToolContext["segmentMask"]>();
  requestRedraw = vi.fn<ToolContext["requestRedraw"]>();

  constructor(mask = EMPTY_MASK, box: Rect | null = null) {
    this.currentTarget = {
      frame: 0,
      trackId: 1,
      mask,
      box,
      polygons: null,
      isGenerated: true,
      base: { version: 1, edit: null },
    };
  }

  getTarget = () => this.currentTarget;
  canEdit = () => !this.isLocked;

  saveMask(target: EditTarget, label: string, mask: Mask, options: SaveOptions = {}): void {
    this.savedMasks.push({ target, label, mask, options });
    this.currentTarget = { ...target, mask, polygons: options.polygons ?? null, isGenerated: false };
  }

  saveBox(_target: EditTarget, box: Rect): void {
    this.savedBoxes.push(box);
  }

  regenerateMask(mask: Mask): void {
    this.currentTarget = { ...this.currentTarget, mask, base: { version: 2, edit: null } };
  }
}

type Modifiers = Partial<Pick<PointerInput, "isRightButton" | "shiftKey" | "altKey">>;

export function createPointer(x: number, y: number, modifiers: Modifiers = {}): PointerInput {
  return {
    position: { x, y },
    screenPosition: { x: 2 * x, y: 2 * y },
    isRightButton: false,
    shiftKey: false,
    altKey: false,
    ...modifiers,
  };
}

export function simulateDrag(tool: Tool, points: number[][], modifiers: Modifiers = {}): void {
  const pointers = points.map(([x, y]) => createPointer(x, y, modifiers));
  tool.onPointerDown(pointers[0]);
  pointers.slice(1).forEach((pointer) => tool.onPointerMove(pointer));
  tool.onPointerUp(pointers[pointers.length - 1]);
}

export function simulateClicks(tool: Tool, points: number[][], modifiers: Modifiers = {}): void {
  for (const point of points) simulateDrag(tool, [point], modifiers);
}
