import type { ClickPrompt, SegmentationPrompt } from "../../../shared/annotations/prompts";
import type { BaseVersion } from "../../../shared/annotations/shapes";
import type { Mask, Point, Rect, Size } from "../../../shared/masks/mask";
import type { Ring } from "../../../shared/masks/rasterize";

export interface PointerInput {
  /** The position in frame pixels. */
  position: Point;
  /** The position in CSS pixels, relative to the stage. */
  screenPosition: Point;
  isRightButton: boolean;
  shiftKey: boolean;
  altKey: boolean;
}

/**
 * A snapshot of the shape that a gesture edits. A tool takes it at the first press, so later updates do not
 * affect the gesture.
 */
export interface EditTarget {
  frame: number;
  /** The id is null if the gesture creates a track. */
  trackId: number | null;
  mask: Mask;
  polygons: readonly Ring[] | null;
  box: Rect | null;
  isGenerated: boolean;
  base: BaseVersion;
  boxEdit?: string;
  /** If true, `mask` lacks a model result for which an earlier edit is waiting. */
  isProvisional?: boolean;
  /** For a new track, this overrides the editor's current class and optionally reuses a temporary id. */
  newTrack?: { classId: number; id?: number };
}

export interface SaveOptions {
  /** Rings that fill exactly the mask. They are stored so that their vertices can be edited again. */
  polygons?: readonly Ring[];
  /** The prompts that the model has not applied to the mask yet, in order. */
  prompts?: readonly SegmentationPrompt[];
  /** If true, the mask is not derived from the target's, so the target's occluded pixels are removed too. */
  isReplacement?: boolean;
}

/** The interface through which a tool reads and changes the editor. */
export interface ToolContext {
  readonly frameSize: Size;
  /** The number of CSS pixels per frame pixel. */
  readonly zoom: number;
  brushSize: number;
  getTarget(): EditTarget;
  /** Returns false, and notifies the user, if the target is locked or hidden. */
  canEdit(): boolean;
  findTrackAt(point: Point): number | null;
  selectTrack(trackId: number | null): void;
  setCommentPosition(position: Point): void;
  panBy(dx: number, dy: number): void;
  saveMask(target: EditTarget, label: string, mask: Mask, options?: SaveOptions): void;
  saveBox(target: EditTarget, box: Rect): void;
  /** Refines `mask` with `prompt`. If the request fails, it notifies the user and resolves to null. */
  segmentMask(target: EditTarget, mask: Mask, prompt: SegmentationPrompt): Promise<Mask | null>;
  requestRedraw(): void;
}

/** The cursor and the overlay elements that a tool asks the renderer to draw. */
export interface ToolPreview {
  cursor: string;
  /** The mask to display instead of the target's mask. */
  draftMask?: Mask;
  /** The mask that a click at the pointer position would produce. */
  suggestedMask?: Mask;
  paths?: readonly { points: readonly Point[]; isClosed: boolean }[];
  handles?: readonly Point[];
  activeHandle?: Point;
  box?: Rect;
  clicks?: readonly ClickPrompt[];
  brush?: { position: Point; diameter: number };
  crosshair?: Point;
  hoveredTrackId?: number | null;
}

/** A state machine over pointer events. It saves at most one edit per gesture. */
export interface Tool {
  /** If true, the tool has an unsaved gesture. */
  readonly isBusy: boolean;
  onPointerDown(pointer: PointerInput): void;
  onPointerMove(pointer: PointerInput): void;
  onPointerUp(pointer: PointerInput): void;
  /** Called when the pointer leaves the stage. */
  onPointerLeave?(): void;
  /** Ends the gesture and saves its result. */
  finishGesture(): void;
  cancelGesture(): void;
  /** Removes the last point of an unfinished gesture. */
  undoLastPoint?(): void;
  /** Starts a gesture that ignores the current mask. */
  restartFromEmptyMask?(): void;
  getPreview(): ToolPreview;
}

/** The maximum distance, in CSS pixels, at which the pointer hits a handle or an edge. */
export const HIT_RADIUS = 8;
/** A press that moves less than this many CSS pixels is a click. */
export const DRAG_THRESHOLD = 4;

export type ToolName =
  | "select"
  | "segment"
  | "polygon"
  | "outline"
  | "brush"
  | "eraser"
  | "addPolygon"
  | "subtractPolygon"
  | "box"
  | "comment";

/** Maps each tool name to the function that creates that tool. */
export type ToolFactories = Record<ToolName, (context: ToolContext) => Tool>;
