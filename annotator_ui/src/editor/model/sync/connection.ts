import type { Editor } from "../editor";
import { CacheInvalidator } from "./cacheInvalidator";
import { subscribeToServerEvents } from "./eventStream";
import { subscribeToOutbox } from "./outboxSync";
import { subscribeToWindowEvents } from "./windowEvents";

/**
 * Loads the first frame, and keeps `editor` synchronized with the outbox and the server. Returns a function
 * that saves the current gesture and disconnects the editor.
 */
export function connectEditor(editor: Editor): () => void {
  const invalidator = new CacheInvalidator(editor);
  const unsubscribers = [subscribeToOutbox(editor, invalidator), subscribeToWindowEvents(editor)];
  editor.player.goToFrame(editor.state.frame);
  unsubscribers.push(subscribeToServerEvents(editor, invalidator));

  return () => {
    editor.finishGesture();
    editor.queueBuffer.releaseClaims();
    unsubscribers.forEach((unsubscribe) => unsubscribe());
    invalidator.cancelRefreshes();
    editor.setState({ isPlaying: false, displayedFrame: null });
    editor.player.cache.clearFrames();
  };
}
