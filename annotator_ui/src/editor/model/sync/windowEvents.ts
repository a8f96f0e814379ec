import type { Editor } from "../editor";

/**
 * Renews the queue claim on user input. When the page closes, it keeps an unfinished gesture as a draft and
 * releases the claims. Returns a function that removes the listeners.
 */
export function subscribeToWindowEvents(
  editor: Pick<Editor, "state" | "tool" | "editSender" | "queueBuffer" | "reviewQueue">,
): () => void {
  const { editSender, queueBuffer, reviewQueue } = editor;
  const abortController = new AbortController();
  const { signal } = abortController;
  const renewClaim = () => reviewQueue.isItemSelected && queueBuffer.renewClaim(editor.state.queueItem!);
  const confirmUnload = (event: Event) => editor.tool.isBusy && event.preventDefault();
  const handlePageHide = () => {
    editSender.saveGestureAsDraft("The page was closed before you finished it");
    queueBuffer.releaseClaims();
  };
  window.addEventListener("pointerdown", renewClaim, { signal });
  window.addEventListener("keydown", renewClaim, { signal });
  window.addEventListener("beforeunload", confirmUnload, { signal });
  window.addEventListener("pagehide", handlePageHide, { signal });
  return () => abortController.abort();
}
