import { debounce } from "es-toolkit";
import { getCommentsQuery, queryClient } from "../../../shared/api/queries";
import type { EditorLocation } from "../../../shared/routes";
import type { Editor } from "../editor";

export async function openInitialView(
  editor: Editor,
  { initialView, trackId }: EditorLocation,
): Promise<void> {
  if (initialView === "queue") return editor.reviewQueue.openNextItem();
  if (initialView === "sheet") return editor.setState({ isSheetOpen: true });
  if (initialView === "comments") {
    const comments = await queryClient.fetchQuery(getCommentsQuery(editor.sequence.id)).catch(() => []);
    const firstComment = comments.find(({ track_id, resolved }) => track_id === trackId && !resolved);
    if (firstComment) editor.player.goToFrame(firstComment.frame);
  }
  if (initialView) editor.camera.fitObject();
}

/**
 * Writes the current frame and the selected track to the URL, and returns a function that stops this. Writes
 * are debounced, because browsers rate-limit `history.replaceState`.
 */
export function syncEditorToUrl(editor: Editor): () => void {
  const writeUrl = debounce(() => {
    const { frame, selectedTrackId } = editor.state;
    history.replaceState(
      null,
      "",
      `?frame=${frame}${selectedTrackId !== null && selectedTrackId > 0 ? `&track=${selectedTrackId}` : ""}`,
    );
  }, 150);
  const unsubscribe = editor.store.subscribe((state, previousState) => {
    if (state.frame !== previousState.frame || state.selectedTrackId !== previousState.selectedTrackId)
      writeUrl();
  });
  return () => {
    unsubscribe();
    writeUrl.cancel();
  };
}
