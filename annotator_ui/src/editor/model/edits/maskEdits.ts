import type { SegmentationPrompt } from "../../../shared/annotations/prompts";
import {
  type BaseVersion,
  IGNORE_TRACK_ID,
  isUnreviewed,
  type Shape,
} from "../../../shared/annotations/shapes";
import { subtractMask } from "../../../shared/masks/algebra";
import { areMasksEqual, EMPTY_MASK, type Mask, type Rect } from "../../../shared/masks/mask";
import { createRectFromPoints, expandRect, unionRects } from "../../../shared/masks/rect";
import { encodeRle } from "../../../shared/masks/rle";
import { showNotice } from "../../../shared/ui/notifications";
import type { EditorCore } from "../state/editorCore";
import type { EditTarget, SaveOptions } from "../state/tool";
import type { EditTargets } from "./editTargets";
import type { TrackEdits } from "./trackEdits";
import type { UndoHistory } from "./undoHistory";

const REVIEWED_FIELDS = { isUncertain: false, reason: null, stale: false, previousMask: null };
/**
 * The margin, in pixels, of the placeholder box that marks a click on a new object until the model responds.
 */
const CLICK_MARGIN = 6;

interface MaskEditsHost extends Pick<EditorCore, "sequence" | "state" | "updateTool"> {
  readonly editTargets: Pick<EditTargets, "getTarget" | "canEdit" | "getLockedNeighbors" | "getLockedPixels">;
  readonly history: Pick<UndoHistory, "submitEdit">;
  readonly trackEdits: Pick<TrackEdits, "addTrack" | "getEditableTrackId">;
  readonly queueBuffer: { skipItem(trackId: number, frame: number): void };
}

/** Builds and submits the edits that change a mask's pixels, depth or review state. */
export class MaskEdits {
  constructor(private readonly editor: MaskEditsHost) {}

  saveMask(target: EditTarget, label: string, drawnMask: Mask, options: SaveOptions = {}): void {
    const { history, trackEdits, queueBuffer, editTargets } = this.editor;
    const { frame, trackId, base } = target;
    const { prompts = [], isReplacement = false } = options;
    const lockedPixels = editTargets.getLockedPixels(target);
    const mask = subtractMask(drawnMask, lockedPixels);
    if (mask !== drawnMask) {
      showNotice("Locked and hidden masks keep their pixels");
      if (prompts.length === 0 && (mask.area === 0 || areMasksEqual(mask, target.mask))) return;
    }
    const provisionalBase = target.isProvisional && !isReplacement ? target.mask : undefined;
    const pending =
      prompts.length > 0 || provisionalBase ? { prompts, provisionalBase, lockedPixels } : undefined;
    const rings = mask === drawnMask && !pending ? options.polygons : undefined;
    const polygons = rings?.map((ring) => ring.map(({ x, y }): [number, number] => [x, y]));
    const maskFields = this.encodeMaskFields(frame, mask, base);
    const drawingFields = { base, mask, provisional: pending !== undefined };
    const change: Partial<Shape> = {
      ...REVIEWED_FIELDS,
      ...drawingFields,
      polygons: rings ?? null,
      origin: "manual",
      approved: false,
      ...(!target.box && { box: mask.area > 0 ? mask.bounds : getPromptBounds(prompts) }),
    };
    if (trackId === IGNORE_TRACK_ID) {
      const patch = { frame, trackId, change: { ...drawingFields, unclippedMask: mask } };
      history.submitEdit(label, [{ type: "set_ignore", ...maskFields }], [patch], { pending });
    } else if (trackId === null) {
      if (mask.area > 0 || pending)
        trackEdits.addTrack(target, { rle: maskFields.rle, polygons }, change, pending);
    } else {
      // A drawing on a provisional mask is rebased on the stored mask immediately before it is sent.
      const displayedRle =
        isReplacement || provisionalBase ? undefined : encodeRle(target.mask, this.editor.sequence);
      const fields = {
        track_id: trackId,
        ...maskFields,
        polygons,
        keep_covered: !isReplacement,
        shown_rle: displayedRle,
      };
      history.submitEdit(label, [{ type: "set_mask", ...fields }], [{ frame, trackId, change }], { pending });
      queueBuffer.skipItem(trackId, frame);
    }
  }

  /**
   * Approves the unreviewed shapes of `displayedShapes` with their displayed pixels, and returns their count.
   */
  acceptMasks(displayedShapes: readonly { frame: number; shape: Shape }[]): number {
    const unreviewedShapes = displayedShapes.filter(({ shape }) => isUnreviewed(shape));
    if (unreviewedShapes.length > 0)
      this.approveMasks(
        unreviewedShapes.map(({ frame, shape: { trackId, base, mask } }) => ({
          frame,
          trackId,
          base,
          mask: mask!,
        })),
      );
    return unreviewedShapes.length;
  }

  /** Submits one edit that approves each of `masks`, whatever its current state. */
  approveMasks(masks: readonly { frame: number; trackId: number; base: BaseVersion; mask: Mask }[]): void {
    this.editor.history.submitEdit(
      "Accept",
      masks.map(({ frame, trackId, base, mask }) => ({
        type: "approve",
        track_id: trackId,
        ...this.encodeMaskFields(frame, mask, base),
      })),
      masks.map(({ frame, trackId, base, mask }) => ({
        frame,
        trackId,
        change: { ...REVIEWED_FIELDS, base, mask, approved: true },
      })),
    );
    for (const { frame, trackId } of masks) this.editor.queueBuffer.skipItem(trackId, frame);
  }

  markNothingVisible(target = this.editor.editTargets.getTarget()): void {
    const { editor } = this;
    editor.updateTool((tool) => tool.cancelGesture());
    if (!target.box) return showNotice("Select an object in this frame first");
    if (editor.editTargets.canEdit())
      this.saveMask(target, "Nothing visible", EMPTY_MASK, { isReplacement: true });
  }

  setDepth(to: "front" | "back"): void {
    const track_id = this.editor.trackEdits.getEditableTrackId();
    const label = to === "front" ? "Bring to front" : "Send to back";
    if (!track_id) return;
    const { frame } = this.editor.state;
    const neighbors = this.editor.editTargets.getLockedNeighbors({ frame, trackId: track_id });
    const locked_track_ids = neighbors.map(({ trackId }) => trackId).filter((id) => id > 0);
    this.editor.history.submitEdit(label, [{ type: "set_depth", track_id, frame, to, locked_track_ids }]);
  }

  private encodeMaskFields(frame: number, mask: Mask, base: BaseVersion) {
    return {
      frame,
      rle: encodeRle(mask, this.editor.sequence),
      base_version: base.version,
      base_edit: base.edit,
    };
  }
}

function getPromptBounds(prompts: readonly SegmentationPrompt[]): Rect {
  return prompts
    .map(({ box, clicks: [click] }) => box ?? expandRect(createRectFromPoints(click, click), CLICK_MARGIN))
    .reduce(unionRects, EMPTY_MASK.bounds);
}
