import { v4 as uuid } from "uuid";
import { isDrawing, type OutboxEntry } from "../../../outbox/entry";
import type { ShapePatch } from "../../../shared/annotations/patches";
import type { Operation } from "../../../shared/api/types";
import type { Player } from "../navigation/player";
import type { EditorCore } from "../state/editorCore";

export type EntryDetails = Pick<OutboxEntry, "newTrack" | "pending" | "propagation">;

/** The prefix of this page's edit keys. The server reports no conflict between edits that share it. */
const KEY_PREFIX = `${uuid().slice(-12)}_`;

interface EditSenderHost extends Pick<EditorCore, "sequence" | "outbox" | "tool" | "finishGesture"> {
  readonly player: Pick<Player, "viewedRevision">;
}

/** Builds the outbox entry for each edit, and adds it to the outbox. */
export class EditSender {
  /** While this is set, drawings are added as drafts with this rejection reason, and are not sent. */
  private draftReason: string | undefined;

  constructor(private readonly editor: EditSenderHost) {}

  /** Adds an edit to the outbox, and returns its key. */
  sendEdit(
    label: string,
    operations: Operation[],
    patches: readonly ShapePatch[],
    details?: EntryDetails,
  ): string {
    const { sequence, player, outbox } = this.editor;
    const key = KEY_PREFIX + uuid();
    // Later edits of the same mask or box name this edit's key as their base.
    const keyedPatches = patches.map(({ change, ...patch }) => ({
      ...patch,
      change: change && {
        ...change,
        ...(change.base && { base: { ...change.base, edit: key } }),
        ...(change.box && { boxEdit: key }),
      },
    }));
    const client = { seenRevision: player.viewedRevision, keyPrefix: KEY_PREFIX };
    const entry = {
      key,
      sequenceId: sequence.id,
      label,
      operations,
      patches: keyedPatches,
      client,
      ...details,
    };
    outbox.addEntry({ ...entry, rejectionReason: isDrawing(entry) ? this.draftReason : undefined });
    return key;
  }

  /** Keeps an unfinished gesture as a draft that displays `reason`, without changing the stored mask. */
  saveGestureAsDraft(reason: string): void {
    this.draftReason = reason;
    if (this.editor.tool.isBusy) this.editor.finishGesture();
    this.draftReason = undefined;
  }
}
