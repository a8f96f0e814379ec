import type { PendingDrawing } from "../../../outbox/entry";
import { IGNORE_TRACK_ID, type Shape } from "../../../shared/annotations/shapes";
import { waitForJob } from "../../../shared/api/jobs";
import type { Job, Schemas } from "../../../shared/api/types";
import { unionMasks } from "../../../shared/masks/algebra";
import { EMPTY_MASK, type Rect } from "../../../shared/masks/mask";
import { fillRect } from "../../../shared/masks/rasterize";
import { getCorners } from "../../../shared/masks/rect";
import { formatCount } from "../../../shared/ui/format";
import { showNotice } from "../../../shared/ui/notifications";
import type { EditorCore } from "../state/editorCore";
import type { EditTarget, ToolContext } from "../state/tool";
import type { EditTargets } from "./editTargets";
import type { UndoHistory } from "./undoHistory";

interface TrackEditsHost extends Pick<
  EditorCore,
  "sequence" | "state" | "setState" | "getTrackName" | "getClassId" | "selectTool" | "finishGesture"
> {
  readonly editTargets: Pick<EditTargets, "getTarget" | "canEdit">;
  readonly history: Pick<UndoHistory, "submitEdit">;
  readonly maskEdits: Pick<ToolContext, "saveMask">;
}

/** Builds and submits the edits that change tracks and their boxes. */
export class TrackEdits {
  constructor(private readonly editor: TrackEditsHost) {}

  /**
   * Saves the current gesture, and returns the selected track's id. If the track cannot be edited, it
   * notifies the user and returns null.
   */
  getEditableTrackId(): number | null {
    const { editor } = this;
    editor.finishGesture();
    const { selectedTrackId } = editor.state;
    if (!selectedTrackId) showNotice("Select an object first");
    return selectedTrackId && editor.editTargets.canEdit() ? selectedTrackId : null;
  }

  addTrack(
    { frame, newTrack }: EditTarget,
    firstShape: Pick<Schemas["AddTrack"], "box" | "rle" | "polygons">,
    change: Partial<Shape>,
    pending?: PendingDrawing,
  ): void {
    const { editor } = this;
    const { newClassId, selectedTrackId } = editor.state;
    const { id = -Date.now(), classId = newClassId } = newTrack ?? {};
    const operation = { type: "add_track", class_id: classId, frame, ...firstShape } as const;
    const details = { newTrack: { id, classId }, pending };
    editor.history.submitEdit("New object", [operation], [{ frame, trackId: id, change }], details);
    if (selectedTrackId === null) editor.setState({ selectedTrackId: id });
  }

  saveBox(target: EditTarget, box: Rect): void {
    const { frame, trackId } = target;
    const { history, maskEdits, sequence } = this.editor;
    const change = { box, interpolated: false };
    if (trackId === null) {
      this.addTrack(target, { box: getCorners(box) }, change);
    } else if (trackId === IGNORE_TRACK_ID) {
      maskEdits.saveMask(target, "Ignore box", unionMasks(target.mask, fillRect(box, sequence)));
    } else {
      const baseFields = { base_version: target.base.version, base_edit: target.boxEdit };
      const operation = {
        type: "set_box",
        track_id: trackId,
        frame,
        box: getCorners(box),
        ...baseFields,
      } as const;
      history.submitEdit("Set box", [operation], [{ frame, trackId, change }]);
    }
  }

  /** Adds `boxes` to the selected track, which must have no box in their frames. */
  addBoxes(boxes: readonly { frame: number; box: Rect }[]): void {
    const track_id = this.getEditableTrackId();
    if (!track_id || boxes.length === 0) return;
    this.editor.history.submitEdit(
      "Fill gaps",
      boxes.map(({ frame, box }) => ({
        type: "set_box",
        track_id,
        frame,
        box: getCorners(box),
        base_version: 0,
      })),
    );
  }

  markOutside(until: "keyframe" | "end"): void {
    const trackId = this.getEditableTrackId();
    if (!trackId) return;
    const { frame } = this.editor.state;
    const operation = { type: "mark_outside", track_id: trackId, frame, until } as const;
    this.editor.history.submitEdit("Mark outside", [operation], [{ frame, trackId, change: null }]);
  }

  splitTrack(frame = this.editor.state.frame): void {
    const track_id = this.getEditableTrackId();
    if (track_id) this.editor.history.submitEdit("Split", [{ type: "split_track", track_id, frame }]);
  }

  startPairing(pairingMode: "merge" | "swap"): void {
    if (!this.getEditableTrackId()) return;
    this.editor.selectTool("select");
    this.editor.setState({ pairingMode });
  }

  pairWithTrack(other_id: number): void {
    const { editor } = this;
    const { pairingMode, selectedTrackId, frame, lockedTrackIds } = editor.state;
    if (lockedTrackIds.has(other_id)) return showNotice("That object is locked");
    editor.setState({ pairingMode: null });
    if (pairingMode === "merge") this.requestMerge(selectedTrackId!, other_id);
    else
      editor.history.submitEdit("Swap", [
        { type: "swap_tracks", track_id: selectedTrackId!, other_id, frame },
      ]);
  }

  /** Merges `otherId` into `trackId`. If their classes differ, it asks for confirmation first. */
  requestMerge(trackId: number, otherId: number): void {
    const { editor } = this;
    const classId = editor.getClassId(trackId);
    if (classId === undefined || classId === editor.getClassId(otherId)) this.submitMerge(trackId, otherId);
    else editor.setState({ unconfirmedMerge: { trackId, otherId, classId } });
  }

  submitMerge(track_id: number, other_id: number): void {
    this.editor.history.submitEdit("Merge", [{ type: "merge_tracks", track_id, other_id }]);
  }

  setClass(class_id: number): void {
    const track_id = this.getEditableTrackId();
    if (track_id) this.editor.history.submitEdit("Change class", [{ type: "set_class", track_id, class_id }]);
  }

  deleteTrack(): void {
    const { editor } = this;
    if (editor.state.selectedTrackId === IGNORE_TRACK_ID && editor.editTargets.canEdit()) {
      return editor.maskEdits.saveMask(editor.editTargets.getTarget(), "Clear ignore region", EMPTY_MASK, {
        isReplacement: true,
      });
    }
    const trackId = this.getEditableTrackId();
    if (!trackId) return;
    const patch = { frame: editor.state.frame, trackId, change: null };
    editor.history.submitEdit("Delete track", [{ type: "delete_track", track_id: trackId }], [patch]);
    editor.setState({ selectedTrackId: null });
    showNotice(`Deleted ${editor.getTrackName(trackId)} from all frames. Ctrl+Z brings it back`);
  }

  propagateTrack(direction: "forward" | "backward"): void {
    const trackId = this.getEditableTrackId();
    if (!trackId) return;
    const propagation = { trackId, frame: this.editor.state.frame, direction };
    this.editor.history.submitEdit(`Follow ${direction}`, [], [], { propagation });
  }

  /** Notifies the user that the propagation `job` has started and, when it ends, how many frames it added. */
  async reportPropagation(job: Job): Promise<void> {
    const { editor } = this;
    showNotice(`Following ${editor.getTrackName(job.track_id!)}. You can go on working, and Ctrl+Z stops it`);
    const { state, result } = (await waitForJob(job).catch(() => null)) ?? {};
    const addedFrameCount = Number(result?.frames);
    if (state !== "done") return;
    if (addedFrameCount > 0)
      showNotice(
        `Followed ${editor.getTrackName(job.track_id!)} through ${formatCount(addedFrameCount, "frame")}`,
      );
    else showNotice("Nothing was added: the object leaves here, or the next frame has its box already");
  }
}
