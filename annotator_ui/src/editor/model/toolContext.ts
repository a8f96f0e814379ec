import { requestSegmentation } from "../../outbox/segmentation";
import type { SegmentationPrompt } from "../../shared/annotations/prompts";
import { findShapeAt, IGNORE_TRACK_ID } from "../../shared/annotations/shapes";
import { subtractMask } from "../../shared/masks/algebra";
import type { Mask, Point, Rect, Size } from "../../shared/masks/mask";
import { clampValue } from "../../shared/masks/rect";
import { showError } from "../../shared/ui/notifications";
import type { EditTargets } from "./edits/editTargets";
import type { MaskEdits } from "./edits/maskEdits";
import type { TrackEdits } from "./edits/trackEdits";
import type { Camera } from "./navigation/camera";
import type { CommentActions } from "./review/commentActions";
import type { EditorCore } from "./state/editorCore";
import { getPreferences, setPreferences } from "./state/preferences";
import type { EditTarget, SaveOptions, ToolContext } from "./state/tool";

export const MAX_BRUSH_SIZE = 400;

interface EditorToolContextHost extends Pick<
  EditorCore,
  "sequence" | "outbox" | "state" | "shapes" | "isVisible" | "selectTrack" | "updateTool"
> {
  readonly camera: Pick<Camera, "panBy">;
  readonly editTargets: Pick<EditTargets, "getTarget" | "canEdit" | "getLockedPixels">;
  readonly maskEdits: Pick<MaskEdits, "saveMask">;
  readonly trackEdits: Pick<TrackEdits, "saveBox">;
  readonly comments: Pick<CommentActions, "setCommentPosition">;
}

/** Implements `ToolContext` by delegating to the parts of the editor. */
export class EditorToolContext implements ToolContext {
  constructor(private readonly editor: EditorToolContextHost) {}

  get frameSize(): Size {
    return this.editor.sequence;
  }

  get zoom(): number {
    return this.editor.state.viewport.zoom;
  }

  get brushSize(): number {
    return getPreferences().brushSize;
  }

  set brushSize(size: number) {
    setPreferences({ brushSize: clampValue(Math.round(size), 1, MAX_BRUSH_SIZE) });
  }

  getTarget(): EditTarget {
    return this.editor.editTargets.getTarget();
  }

  canEdit(): boolean {
    return this.editor.editTargets.canEdit();
  }

  findTrackAt(point: Point): number | null {
    const visibleShapes = this.editor.shapes.filter(({ trackId }) => this.editor.isVisible(trackId));
    return findShapeAt(visibleShapes, point)?.trackId ?? null;
  }

  selectTrack(trackId: number | null): void {
    this.editor.selectTrack(trackId);
  }

  setCommentPosition(position: Point): void {
    this.editor.comments.setCommentPosition(position);
  }

  panBy(dx: number, dy: number): void {
    this.editor.camera.panBy(dx, dy);
  }

  saveMask(target: EditTarget, label: string, mask: Mask, options?: SaveOptions): void {
    this.editor.maskEdits.saveMask(target, label, mask, options);
  }

  saveBox(target: EditTarget, box: Rect): void {
    this.editor.trackEdits.saveBox(target, box);
  }

  async segmentMask(target: EditTarget, mask: Mask, prompt: SegmentationPrompt): Promise<Mask | null> {
    const { sequence, outbox } = this.editor;
    const trackId = outbox.resolveTrackId(target.trackId ?? IGNORE_TRACK_ID);
    const segmentedMask = await requestSegmentation(sequence, target.frame, trackId, mask, prompt).catch(
      showError,
    );
    return segmentedMask
      ? subtractMask(segmentedMask, this.editor.editTargets.getLockedPixels(target))
      : null;
  }

  requestRedraw(): void {
    this.editor.updateTool(() => {});
  }
}
