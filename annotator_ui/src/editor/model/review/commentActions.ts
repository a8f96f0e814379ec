import { canBeSentBack } from "../../../shared/annotations/trackStates";
import { api, getTrackParams, unwrapResponse } from "../../../shared/api/client";
import { getCommentsQuery, queryClient } from "../../../shared/api/queries";
import type { Point } from "../../../shared/masks/mask";
import { clampValue } from "../../../shared/masks/rect";
import { showError, showNotice } from "../../../shared/ui/notifications";
import type { UndoHistory } from "../edits/undoHistory";
import type { Camera } from "../navigation/camera";
import type { Player } from "../navigation/player";
import type { EditorCore } from "../state/editorCore";
import type { ToolContext } from "../state/tool";
import type { TrackTransitions } from "./trackTransitions";

interface CommentActionsHost extends Pick<
  EditorCore,
  "sequence" | "outbox" | "state" | "setState" | "selectTool"
> {
  readonly camera: Pick<Camera, "fitObject">;
  readonly player: Pick<Player, "goToFrame">;
  readonly history: Pick<UndoHistory, "recordRequest">;
  readonly transitions: Pick<TrackTransitions, "applySendBack">;
  readonly toolContext: Pick<ToolContext, "findTrackAt">;
}

/** Starts, positions and posts the comment that the user is writing. */
export class CommentActions {
  constructor(private readonly editor: CommentActionsHost) {}

  /** Selects the comment tool and, if `frame` is given, zooms to the selected object in that frame. */
  startComment(frame?: number): void {
    const { editor } = this;
    editor.selectTool("comment");
    if (frame === undefined) return;
    editor.player.goToFrame(frame);
    editor.camera.fitObject();
  }

  setCommentPosition({ x, y }: Point): void {
    const { editor } = this;
    const { selectedTrackId, frame } = editor.state;
    const trackId = selectedTrackId || editor.toolContext.findTrackAt({ x, y });
    if (!trackId) return showNotice("A comment belongs to an object. Click on one, or select it first");
    const { width, height } = editor.sequence;
    editor.setState({
      selectedTrackId: trackId,
      commentAnchor: { trackId, frame, x: clampValue(x, 0, width), y: clampValue(y, 0, height) },
    });
  }

  /** Posts `text` at `commentAnchor`. If `shouldSendBack` is true, it then sends the track back. */
  async postComment(text: string, shouldSendBack: boolean): Promise<void> {
    const { editor } = this;
    const { trackId, ...anchor } = editor.state.commentAnchor!;
    const id = editor.outbox.resolveTrackId(trackId);
    const comment = await unwrapResponse(
      api.POST("/api/tracks/{track_id}/comments", { ...getTrackParams(id), body: { ...anchor, text } }),
    );
    editor.history.recordRequest("Comment", () =>
      unwrapResponse(
        api.DELETE("/api/comments/{comment_id}", { params: { path: { comment_id: comment.id } } }),
      ),
    );
    const track = editor.state.tracks.get(id);
    // The comment is already stored, so a failure here must not leave the form open for a second submission.
    if (shouldSendBack && track && canBeSentBack(track))
      await editor.transitions.applySendBack(track).catch(showError);
    await queryClient.invalidateQueries(getCommentsQuery(editor.sequence.id));
    editor.selectTool("select");
  }
}
