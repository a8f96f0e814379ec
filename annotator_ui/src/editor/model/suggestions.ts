import { queryOptions } from "@tanstack/react-query";
import { api, getSequenceParams, unwrapResponse } from "../../shared/api/client";
import { queryClient } from "../../shared/api/queries";
import type { Operation, Schemas } from "../../shared/api/types";
import { showError, showNotice } from "../../shared/ui/notifications";
import type { Editor } from "./editor";

export type Suggestion = Schemas["SuggestionView"];

export const SUGGESTION_LABELS = { merge: "Merge", split: "Split", delete: "Delete" } as const;

export const getSuggestionsQuery = ({ sequence }: Editor) =>
  queryOptions({
    queryKey: ["project", sequence.project.id, "suggestions", sequence.id],
    queryFn: () =>
      unwrapResponse(api.GET("/api/sequences/{sequence_id}/suggestions", getSequenceParams(sequence.id))),
  });

const getCachedSuggestions = (editor: Editor) =>
  queryClient.getQueryData(getSuggestionsQuery(editor).queryKey) ?? [];

/**
 * Returns the suggestion that involves the selected track and whose frame range contains the current frame.
 */
export function findActiveSuggestion(
  editor: Editor,
  suggestions = getCachedSuggestions(editor),
): Suggestion | undefined {
  const { selectedTrackId, frame, queueItem } = editor.state;
  const candidates = suggestions.filter(
    (suggestion) =>
      [suggestion.track_id, suggestion.earlier_track_id].includes(selectedTrackId ?? NaN) &&
      suggestion.earlier_frame <= frame &&
      frame <= suggestion.frame,
  );
  const queueSuggestion = candidates.find(
    (suggestion) => editor.reviewQueue.isItemSelected && suggestion.reason === queueItem?.reason,
  );
  return (
    candidates.find(({ id }) => id === openedSuggestionIds.get(editor)) ?? queueSuggestion ?? candidates.at(0)
  );
}

/** The id of the last opened suggestion, which disambiguates suggestions with the same track and frame. */
const openedSuggestionIds = new WeakMap<Editor, number>();
const resolvingEditors = new WeakSet<Editor>();

export type SuggestionSide = "earlier" | "later";

export const getSuggestionLocation = (suggestion: Suggestion, side: SuggestionSide) =>
  side === "later"
    ? { trackId: suggestion.track_id, frame: suggestion.frame }
    : { trackId: suggestion.earlier_track_id, frame: suggestion.earlier_frame };

export function showSuggestion(editor: Editor, suggestion: Suggestion, side: SuggestionSide = "later"): void {
  const { trackId, frame } = getSuggestionLocation(suggestion, side);
  openedSuggestionIds.set(editor, suggestion.id);
  editor.selectTrack(trackId);
  editor.player.goToFrame(frame);
  editor.camera.fitObject();
}

export function showNextSuggestion(editor: Editor): void {
  const suggestions = getCachedSuggestions(editor);
  const activeSuggestion = findActiveSuggestion(editor);
  if (suggestions.length === 0) return showNotice("There are no suggestions");
  showSuggestion(
    editor,
    suggestions[activeSuggestion ? (suggestions.indexOf(activeSuggestion) + 1) % suggestions.length : 0],
  );
}

export function toggleSuggestionSide(editor: Editor): void {
  const activeSuggestion = findActiveSuggestion(editor);
  if (activeSuggestion)
    showSuggestion(
      editor,
      activeSuggestion,
      editor.state.frame === activeSuggestion.frame ? "earlier" : "later",
    );
}

function buildOperation({ kind, track_id, earlier_track_id, frame }: Suggestion): Operation {
  if (kind === "merge") return { type: "merge_tracks", track_id: earlier_track_id, other_id: track_id };
  return kind === "split" ? { type: "split_track", track_id, frame } : { type: "delete_track", track_id };
}

const setSuggestionDismissed = ({ id }: Suggestion, isDismissed: boolean) =>
  unwrapResponse(
    api.PUT("/api/suggestions/{suggestion_id}", {
      params: { path: { suggestion_id: id } },
      body: { dismissed: isDismissed },
    }),
  );

/**
 * Applies or dismisses the active suggestion. If none is active, it opens the next one and changes nothing.
 */
export async function resolveSuggestion(editor: Editor, shouldApply: boolean): Promise<void> {
  const activeSuggestion = findActiveSuggestion(editor);
  if (resolvingEditors.has(editor)) return;
  if (!activeSuggestion) return showNextSuggestion(editor);
  editor.finishGesture();
  if (!editor.editTargets.canEdit()) return;
  const { lockedTrackIds, queueItem } = editor.state;
  if (lockedTrackIds.has(activeSuggestion.track_id) || lockedTrackIds.has(activeSuggestion.earlier_track_id))
    return showNotice("That object is locked");
  const isQueueItem =
    queueItem?.track_id === activeSuggestion.track_id && queueItem.frame === activeSuggestion.frame;
  resolvingEditors.add(editor);
  try {
    if (shouldApply) {
      editor.history.submitEdit(SUGGESTION_LABELS[activeSuggestion.kind], [buildOperation(activeSuggestion)]);
      await editor.outbox.waitUntilDrained();
    } else {
      await setSuggestionDismissed(activeSuggestion, true);
      editor.history.recordRequest("Dismiss the suggestion", () =>
        setSuggestionDismissed(activeSuggestion, false).then(() =>
          queryClient.invalidateQueries(getSuggestionsQuery(editor)),
        ),
      );
    }
    // The edit can change the track ids that other suggestions refer to, so they are refetched.
    await queryClient.cancelQueries(getSuggestionsQuery(editor));
    const remainingSuggestions = await queryClient.fetchQuery(getSuggestionsQuery(editor));
    if (isQueueItem) await editor.reviewQueue.openNextItem();
    else if (remainingSuggestions.length > 0) showSuggestion(editor, remainingSuggestions[0]);
    else showNotice("That was the last suggestion");
  } catch (error) {
    showError(error as Error);
  } finally {
    resolvingEditors.delete(editor);
  }
}
