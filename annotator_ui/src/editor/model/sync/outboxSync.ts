import { applyPatch } from "../../../shared/annotations/patches";
import type { Editor } from "../editor";
import type { CacheInvalidator } from "./cacheInvalidator";

/**
 * Updates `editor` when an outbox entry is added, stored or rejected. Returns a function that unsubscribes.
 */
export function subscribeToOutbox(
  editor: Pick<
    Editor,
    "sequence" | "outbox" | "state" | "setState" | "player" | "history" | "queueBuffer" | "trackEdits"
  >,
  invalidator: CacheInvalidator,
): () => void {
  const { sequence, outbox, player, history, queueBuffer } = editor;
  const removeListener = outbox.addListener({
    onStored(entry, result) {
      if (entry.sequenceId !== sequence.id) return;
      if (result.job) return void editor.trackEdits.reportPropagation(result.job);
      for (const patch of entry.patches)
        player.cache.updateShapes(patch.frame, (shapes) => applyPatch(shapes, patch));
      for (const { trackId, frame, change } of entry.patches)
        if (change?.mask) queueBuffer.markItemSaved(trackId, frame);
      const { selectedTrackId } = editor.state;
      if (selectedTrackId !== null)
        editor.setState({ selectedTrackId: outbox.resolveTrackId(selectedTrackId) });
      invalidator.invalidateChanges(
        [...result.frames, ...entry.patches.map(({ frame }) => frame)],
        result.track_ids,
      );
      invalidator.refreshChangedTracks.flush();
      // An edit without patches changes whole tracks, which affects the project's counts.
      if (entry.patches.length === 0) invalidator.refreshProject.flush();
    },
    onRejected(entry, abandonedKeys) {
      abandonedKeys.forEach((key) => history.removeStep(key));
      const { selectedTrackId, tracks } = editor.state;
      if (selectedTrackId && !tracks.has(selectedTrackId) && entry.patches[0]?.trackId === selectedTrackId)
        editor.setState({ selectedTrackId: null });
    },
  });
  const unsubscribe = outbox.store.subscribe(
    (state, previousState) => state.entries !== previousState.entries && player.displayFrame(),
  );
  return () => {
    removeListener();
    unsubscribe();
  };
}
