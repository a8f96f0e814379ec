import { createStore } from "zustand/vanilla";
import { getCurrentAccount, hasRole } from "../../../session/session";
import { assignTrack } from "../../../shared/api/assignments";
import { api, ApiError, getTrackParams, unwrapResponse } from "../../../shared/api/client";
import { getCommentsQuery, getReviewCountsQuery, queryClient } from "../../../shared/api/queries";
import type { Schemas, Track } from "../../../shared/api/types";
import { formatCount } from "../../../shared/ui/format";
import { showError, showNotice } from "../../../shared/ui/notifications";
import type { UndoHistory } from "../edits/undoHistory";
import type { EditorCore } from "../state/editorCore";
import { compareWithViewedMasks, type ViewedMasks } from "./viewedMasks";
import { findNextTrack, getWorklist } from "./worklist";

const MAX_APPROVAL_ATTEMPTS = 3;

const setTrackState = (id: number, newState: Schemas["TrackStateChange"]) =>
  unwrapResponse(api.PUT("/api/tracks/{track_id}/state", { ...getTrackParams(id), body: newState }));

/** Restores the state that is recorded in the given track snapshot. */
const restoreTrackState = ({ id, state }: Track) =>
  setTrackState(id, { state: state === "to_do" ? "in_progress" : state, undo: true });

/** A submission that awaits confirmation, because the track has unreviewed or missing masks. */
export interface PendingSubmission {
  track: Track;
  unreviewedCount: number;
  missingCount: number;
}

interface TrackTransitionsHost extends Pick<
  EditorCore,
  "sequence" | "outbox" | "state" | "setState" | "getTrackName" | "selectTrack" | "finishGesture"
> {
  readonly history: Pick<UndoHistory, "recordRequest">;
  readonly comments: { startComment(frame?: number): void };
}

/**
 * Changes the selected track's review state and assignee. These requests bypass the outbox, and need the
 * server.
 */
export class TrackTransitions {
  readonly pendingSubmission = createStore<PendingSubmission | null>(() => null);
  private isRequestPending = false;

  constructor(private readonly editor: TrackTransitionsHost) {}

  get canReview(): boolean {
    return hasRole(getCurrentAccount(), this.editor.sequence.project.id, "reviewer");
  }

  /**
   * Submits the selected track for review. With unreviewed or missing masks, it asks first unless
   * `isConfirmed`.
   */
  submitTrack(isConfirmed = false): void {
    this.runOnSelectedTrack(async (track, name) => {
      if (track.state === "approved") return showNotice(`The reviewer has approved ${name}`);
      if (track.state !== "in_review") {
        const { states } = await unwrapResponse(
          api.GET("/api/tracks/{track_id}/timeline", getTrackParams(track.id)),
        );
        const [unreviewedCount, missingCount] = [/[gd]/g, /b/g].map(
          (state) => states.match(state)?.length ?? 0,
        );
        if (!isConfirmed && unreviewedCount + missingCount > 0)
          return this.pendingSubmission.setState({ track, unreviewedCount, missingCount }, true);
        await this.applyTransition("Hand in", track, { state: "in_review" });
      }
      showNotice(`Handed in ${name} for review`);
    });
  }

  /** Submits those of `candidates` that are still fully reviewed after the pending edits are stored. */
  async submitTracks(candidates: readonly Track[]): Promise<void> {
    const { outbox, history, sequence } = this.editor;
    await outbox.waitUntilDrained();
    const unfinishedIds = new Set(
      (await queryClient.fetchQuery(getReviewCountsQuery(sequence.id))).unfinished_track_ids,
    );
    const tracks = candidates.filter(({ id }) => !unfinishedIds.has(id));
    const submittedTracks: Track[] = [];
    history.recordRequest("Hand in", async () => {
      for (const track of submittedTracks) await restoreTrackState(track);
    });
    for (const track of tracks) {
      await setTrackState(track.id, { state: "in_review" });
      submittedTracks.push(track);
    }
    showNotice(`Handed in ${formatCount(tracks.length, "track")} for review`);
  }

  withdrawTrack(): void {
    this.runOnSelectedTrack(({ id }) => setTrackState(id, { state: "in_progress" }));
  }

  /**
   * Sends the selected track back. That requires an unresolved comment, so without one it starts a comment in
   * `frame`.
   */
  sendTrackBack(frame?: number): void {
    this.runOnSelectedTrack(async (track) => {
      const comments = await queryClient.fetchQuery(getCommentsQuery(this.editor.sequence.id));
      if (comments.some(({ track_id, resolved }) => track_id === track.id && !resolved))
        return this.applySendBack(track);
      this.editor.comments.startComment(frame);
      showNotice("Click the place that is wrong, and say why");
    });
  }

  /**
   * Approves the selected track if its masks equal `viewedMasks`. Otherwise it calls `showFrame` with the
   * first mismatch.
   */
  approveTrack(viewedMasks: ViewedMasks, showFrame: (frame: number) => void): void {
    this.runOnSelectedTrack(async (track, name) => {
      const { id } = track;
      for (let attempt = 1; ; attempt++) {
        const { revision, mismatch } = await compareWithViewedMasks(this.editor.sequence, id, viewedMasks);
        if (mismatch) {
          showFrame(mismatch.frame);
          return showNotice(mismatch.reason);
        }
        try {
          await this.applyTransition("Approve", track, { state: "approved", revision });
          break;
        } catch (error) {
          // A concurrent edit of a neighboring track can occur between the comparison and the approval.
          if (!(error instanceof ApiError && error.status === 409) || attempt === MAX_APPROVAL_ATTEMPTS)
            throw error;
        }
      }
      showNotice(`Approved ${name}`);
      this.selectNextTrackInReview(id);
    });
  }

  assignSelectedTrack(user_id: number | null): void {
    this.runOnSelectedTrack(({ id }) => assignTrack(id, user_id));
  }

  /** Moves `track` to the state "sent_back", without checking that it has an unresolved comment. */
  async applySendBack(track: Track): Promise<void> {
    await this.applyTransition("Send back", track, { state: "sent_back" });
    showNotice(`Sent back ${this.editor.getTrackName(track.id)}`);
    this.selectNextTrackInReview(track.id);
  }

  /** Selects the next track that awaits review, or closes the contact sheet if there is none. */
  private selectNextTrackInReview(reviewedTrackId: number): void {
    const { editor } = this;
    const { selectedTrackId, isSheetOpen } = editor.state;
    if (!isSheetOpen || selectedTrackId !== reviewedTrackId) return;
    const nextTrack = findNextTrack(editor, getWorklist(editor).tracksToReview, reviewedTrackId);
    if (nextTrack) editor.selectTrack(nextTrack.id);
    else editor.setState({ isSheetOpen: false });
  }

  private async applyTransition(label: string, track: Track, newState: Schemas["TrackStateChange"]): Promise<void> {
    await setTrackState(track.id, newState);
    this.editor.history.recordRequest(label, () => restoreTrackState(track), track.id);
  }

  /**
   * Calls `runAction` with the selected track after the outbox has drained, so that it includes the user's
   * pending edits.
   */
  private runOnSelectedTrack(runAction: (track: Track, name: string) => Promise<unknown>): void {
    const { editor } = this;
    editor.finishGesture();
    const track = editor.state.tracks.get(editor.state.selectedTrackId ?? NaN);
    if (!track) return showNotice("Select an object first");
    if (editor.outbox.store.getState().lastError)
      return showNotice("This has to wait until the server is back");
    if (this.isRequestPending) return;
    this.isRequestPending = true;
    void editor.outbox
      .waitUntilDrained()
      .then(() => runAction(track, editor.getTrackName(track.id)))
      .catch(showError)
      .finally(() => (this.isRequestPending = false));
  }
}
