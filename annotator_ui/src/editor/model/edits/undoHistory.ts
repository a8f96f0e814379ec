import { v4 as uuid } from "uuid";
import { invertPatch, type ShapePatch } from "../../../shared/annotations/patches";
import type { Operation } from "../../../shared/api/types";
import { showError, showNotice } from "../../../shared/ui/notifications";
import type { Player } from "../navigation/player";
import type { EditorCore } from "../state/editorCore";
import type { EditSender, EntryDetails } from "./editSender";
import { UndoStack, type UndoStep } from "./undoStack";

interface UndoHistoryHost extends Pick<EditorCore, "outbox" | "state" | "setState" | "tool" | "updateTool"> {
  readonly player: Pick<Player, "getShapes" | "goToFrame">;
  readonly editSender: Pick<EditSender, "sendEdit">;
}

/** Submits edits, and undoes and redoes them. */
export class UndoHistory {
  private readonly stack: UndoStack = new UndoStack(() =>
    this.editor.setState({
      undoLabel: this.stack.nextUndoStep?.label ?? null,
      redoLabel: this.stack.nextRedoStep?.label ?? null,
    }),
  );

  constructor(private readonly editor: UndoHistoryHost) {}

  /** Sends `operations` as one undoable edit. `patches` are displayed until the server has stored it. */
  submitEdit(
    label: string,
    operations: Operation[],
    patches: readonly ShapePatch[] = [],
    details: EntryDetails = {},
  ): void {
    const { player, state } = this.editor;
    const undoPatches = patches.map((patch) => invertPatch(player.getShapes(patch.frame), patch));
    const key = this.editor.editSender.sendEdit(label, operations, patches, details);
    const { frame, trackId } =
      patches.length === 1 ? patches[0] : { frame: state.frame, trackId: state.selectedTrackId };
    this.stack.pushStep({ key, label, frame, trackId, undoPatches, redoPatches: patches });
  }

  /** Records an action that is not in the edit log. Undoing it calls `undoRequest`. */
  recordRequest(
    label: string,
    undoRequest: () => Promise<unknown>,
    trackId = this.editor.state.selectedTrackId,
  ): void {
    this.stack.pushStep({
      key: uuid(),
      label,
      frame: this.editor.state.frame,
      trackId,
      undoPatches: [],
      redoPatches: [],
      undoRequest,
    });
  }

  /** Removes the step of the edit `key`. A rejected edit has nothing to undo. */
  removeStep(key: string): void {
    this.stack.removeStep(key);
  }

  undo(): void {
    if (this.editor.tool.isBusy)
      return this.editor.updateTool((tool) =>
        tool.undoLastPoint ? tool.undoLastPoint() : tool.cancelGesture(),
      );
    const step = this.stack.nextUndoStep;
    if (!step) return;
    if (!step.undoRequest) return this.stack.recordUndo(this.revertStep(step, "Undo"));
    const { outbox } = this.editor;
    if (outbox.store.getState().lastError) return showNotice("This has to wait until the server is back");
    this.removeStep(step.key);
    this.revealStep(step);
    outbox
      .waitUntilDrained()
      .then(step.undoRequest)
      .then(() => showNotice(`Undo: ${step.label.toLowerCase()}`), showError);
  }

  redo(): void {
    const step = this.stack.nextRedoStep;
    if (step && !this.editor.tool.isBusy) this.stack.recordRedo(this.revertStep(step, "Redo"));
  }

  /** Sends the edit that reverts `step`, and returns the inverse step. `verb` is "Undo" or "Redo". */
  private revertStep(step: UndoStep, verb: string): UndoStep {
    const { editor } = this;
    const key = this.editor.editSender.sendEdit(verb, [{ type: "revert", key: step.key }], step.undoPatches);
    this.revealStep(step);
    if (step.undoPatches.length !== 1 || editor.state.isSheetOpen)
      showNotice(`${verb}: ${step.label.toLowerCase()}`);
    return { ...step, key, undoPatches: step.redoPatches, redoPatches: step.undoPatches };
  }

  /** Selects the track and frame of a step, so that the user sees the effect of reverting it. */
  private revealStep({ frame, trackId, undoPatches }: UndoStep): void {
    const { editor } = this;
    const resolvedTrackId = trackId === null ? null : editor.outbox.resolveTrackId(trackId);
    if (resolvedTrackId !== null && undoPatches[0]?.change !== null)
      editor.setState({ selectedTrackId: resolvedTrackId, pairingMode: null });
    editor.player.goToFrame(frame);
  }
}
