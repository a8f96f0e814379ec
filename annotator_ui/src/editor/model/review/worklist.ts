import { getCurrentAccount } from "../../../session/session";
import { isSubmitted } from "../../../shared/annotations/trackStates";
import { getReviewCountsQuery, queryClient } from "../../../shared/api/queries";
import type { Track } from "../../../shared/api/types";
import type { EditorCore } from "../state/editorCore";

/**
 * Returns the sequence's tracks that need the user's action. Each list is empty until the review counts are
 * cached.
 */
export function getWorklist({ sequence, state }: Pick<EditorCore, "sequence" | "state">) {
  const counts = queryClient.getQueryData(getReviewCountsQuery(sequence.id).queryKey);
  const tracks = counts ? [...state.tracks.values()] : [];
  const unfinishedIds = new Set(counts?.unfinished_track_ids);
  const getAssigneeId = (track: Track) => track.assignee_id ?? counts!.assignee_id;
  const isAssignedToUser = (track: Track) =>
    (getAssigneeId(track) ?? getCurrentAccount().id) === getCurrentAccount().id;
  const isReadyForReview = ({ id, state }: Track) =>
    ["to_do", "in_progress"].includes(state) && !unfinishedIds.has(id);
  return {
    unfinishedTracks: tracks.filter(
      (track) => isAssignedToUser(track) && !isSubmitted(track) && unfinishedIds.has(track.id),
    ),
    sentBackTracks: tracks.filter((track) => isAssignedToUser(track) && track.state === "sent_back"),
    tracksToSubmit: tracks.filter(
      (track) =>
        isAssignedToUser(track) &&
        isReadyForReview(track) &&
        (track.state !== "to_do" || getAssigneeId(track)),
    ),
    tracksToReview: tracks.filter(
      (track) => track.state === "in_review" || (isReadyForReview(track) && !getAssigneeId(track)),
    ),
  };
}

/**
 * Returns the next of `candidates` after `trackId` in the editor's track order, wrapping around and excluding
 * `trackId`.
 */
export function findNextTrack(
  { state }: Pick<EditorCore, "state">,
  candidates: readonly Track[],
  trackId: number,
): Track | undefined {
  const trackIndices = new Map([...state.tracks.keys()].map((id, index) => [id, index]));
  const otherTracks = candidates.filter(({ id }) => id !== trackId);
  return (
    otherTracks.find(({ id }) => trackIndices.get(id)! > (trackIndices.get(trackId) ?? -1)) ??
    otherTracks.at(0)
  );
}
