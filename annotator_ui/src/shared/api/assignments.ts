import { api, getSequenceParams, getTrackParams, unwrapResponse } from "./client";

export const assignSequence = (sequenceId: number, user_id: number | null) =>
  unwrapResponse(
    api.PUT("/api/sequences/{sequence_id}/assignee", { ...getSequenceParams(sequenceId), body: { user_id } }),
  );

export const assignTrack = (trackId: number, user_id: number | null) =>
  unwrapResponse(
    api.PUT("/api/tracks/{track_id}/assignee", { ...getTrackParams(trackId), body: { user_id } }),
  );

/** Returns the label for an unassigned track, which depends on whether its sequence has an assignee. */
export const getUnassignedLabel = ({ assignee_id }: { assignee_id: number | null }) =>
  assignee_id ? "Whoever has the sequence" : "Shared queue";
