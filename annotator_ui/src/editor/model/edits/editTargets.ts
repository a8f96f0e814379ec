import { IGNORE_TRACK_ID, type Shape } from "../../../shared/annotations/shapes";
import { unionMasks } from "../../../shared/masks/algebra";
import { EMPTY_MASK, type Mask } from "../../../shared/masks/mask";
import { capitalizeText } from "../../../shared/ui/format";
import { showNotice } from "../../../shared/ui/notifications";
import type { Player } from "../navigation/player";
import type { EditorCore } from "../state/editorCore";
import type { EditTarget } from "../state/tool";

export function createTarget(frame: number, trackId: number | null, shape: Shape | undefined): EditTarget {
  return {
    frame,
    trackId,
    mask: shape?.unclippedMask ?? shape?.mask ?? EMPTY_MASK,
    polygons: shape?.polygons ?? null,
    box: shape?.box ?? null,
    isGenerated: shape?.origin === "generated" && !shape.approved,
    base: shape?.base ?? { version: 0, edit: null },
    boxEdit: shape?.boxEdit,
    isProvisional: shape?.provisional,
  };
}

interface EditTargetsHost extends Pick<
  EditorCore,
  "outbox" | "state" | "selectedShape" | "isFrameLoaded" | "isArchived" | "getTrackName" | "isVisible"
> {
  readonly player: Pick<Player, "getShapes">;
}

/** Provides the target of an edit, and decides which tracks and pixels the edit may change. */
export class EditTargets {
  constructor(private readonly editor: EditTargetsHost) {}

  getTarget(): EditTarget {
    const { frame, selectedTrackId } = this.editor.state;
    return createTarget(frame, selectedTrackId, this.editor.selectedShape);
  }

  canEdit(): boolean {
    return this.isEditable(this.editor.state.selectedTrackId) && this.editor.isFrameLoaded;
  }

  /** Returns false, and notifies the user, if `trackId` is locked or hidden or the sequence is archived. */
  isEditable(trackId: number | null): boolean {
    const { editor } = this;
    const { lockedTrackIds, hiddenTrackIds } = editor.state;
    if (editor.isArchived) {
      showNotice("This is archived, so it cannot be edited. A lead can restore it");
      return false;
    }
    const blockingReason = lockedTrackIds.has(trackId ?? NaN)
      ? "locked. L unlocks it"
      : hiddenTrackIds.has(trackId ?? NaN) && "hidden. H shows it";
    if (blockingReason) showNotice(`${capitalizeText(editor.getTrackName(trackId!))} is ${blockingReason}`);
    return !blockingReason;
  }

  /**
   * Returns the other shapes in `frame` that must keep their pixels: locked ones, and hidden manual or
   * approved ones.
   */
  getLockedNeighbors({ frame, trackId }: Pick<EditTarget, "frame" | "trackId">): Shape[] {
    const { editor } = this;
    const isLocked = (shape: Shape) =>
      editor.state.lockedTrackIds.has(shape.trackId) ||
      (!editor.isVisible(shape.trackId) && (shape.origin === "manual" || shape.approved));
    // The ignore region has the lowest priority, so it neither takes pixels from objects nor keeps its own.
    if (trackId === IGNORE_TRACK_ID) return [];
    const resolvedTrackId = editor.outbox.resolveTrackId(trackId ?? IGNORE_TRACK_ID);
    return editor.player
      .getShapes(frame)
      .filter((shape) => ![resolvedTrackId, IGNORE_TRACK_ID].includes(shape.trackId) && isLocked(shape));
  }

  getLockedPixels(target: EditTarget): Mask {
    return this.getLockedNeighbors(target).reduce(
      (pixels, { mask }) => unionMasks(pixels, mask ?? EMPTY_MASK),
      EMPTY_MASK,
    );
  }
}
