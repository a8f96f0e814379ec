import { throttle } from "es-toolkit";
import { api, getSequenceParams, unwrapResponse } from "../../../shared/api/client";
import { queryClient } from "../../../shared/api/queries";
import type { Editor } from "../editor";

const PROJECT_THROTTLE_MILLISECONDS = 5000;
const ALL_TRACKS_THROTTLE_MILLISECONDS = 1000;
const CHANGED_TRACKS_THROTTLE_MILLISECONDS = 400;

/**
 * Invalidates the cached frames and queries that a change on the server affects. Refetches are throttled,
 * because a running job reports many changes per second.
 */
export class CacheInvalidator {
  private readonly changedTrackIds = new Set<number>();
  private latestRequestId = 0;

  readonly refreshProject = throttle(
    () => refetchQueries("project", this.editor.sequence.project.id),
    PROJECT_THROTTLE_MILLISECONDS,
  );
  readonly refreshChangedTracks = throttle(
    () => this.fetchChangedTracks(),
    CHANGED_TRACKS_THROTTLE_MILLISECONDS,
  );
  // A change to one track can take pixels from its neighbors, and raise their uncertainty.
  private readonly refreshAllTracks = throttle(
    () => refetchQueries("track"),
    ALL_TRACKS_THROTTLE_MILLISECONDS,
  );

  constructor(private readonly editor: Pick<Editor, "sequence" | "player" | "setTracks">) {}

  invalidateChanges(frames: readonly number[], trackIds: readonly number[]): void {
    this.editor.player.cache.invalidateFrames(frames);
    if (trackIds.length === 0) return;
    trackIds.forEach((id) => this.changedTrackIds.add(id));
    this.refreshChangedTracks();
    this.refreshAllTracks();
    this.refreshProject();
  }

  cancelRefreshes(): void {
    this.refreshProject.cancel();
    this.refreshAllTracks.cancel();
    this.refreshChangedTracks.cancel();
  }

  private fetchChangedTracks(): void {
    this.changedTrackIds.forEach((id) => refetchQueries("track", id));
    this.changedTrackIds.clear();
    const requestId = ++this.latestRequestId;
    unwrapResponse(
      api.GET("/api/sequences/{sequence_id}/tracks", getSequenceParams(this.editor.sequence.id)),
    ).then(
      (tracks) => requestId === this.latestRequestId && this.editor.setTracks(tracks),
      () => {}, // The event stream reports the change again when it reconnects.
    );
  }
}

/**
 * Refetches the queries under `queryKey`. A request in flight may predate the change, so a second one follows
 * it.
 */
function refetchQueries(...queryKey: (string | number)[]): void {
  const invalidateQueries = () => queryClient.invalidateQueries({ queryKey }, { cancelRefetch: false });
  if (queryClient.isFetching({ queryKey }) > 0) void invalidateQueries().then(invalidateQueries);
  else void invalidateQueries();
}
