import { checkSession, getCurrentAccount, hasRole } from "../../../session/session";
import type { Schemas } from "../../../shared/api/types";
import type { Editor } from "../editor";
import type { CacheInvalidator } from "./cacheInvalidator";

const RECONNECT_DELAY_MILLISECONDS = 1500;

/** Applies the sequence's server-sent events to `editor`. Returns a function that closes the stream. */
export function subscribeToServerEvents(
  editor: Pick<Editor, "sequence" | "outbox" | "player" | "setState" | "setProject">,
  invalidator: CacheInvalidator,
): () => void {
  const { sequence, outbox, player } = editor;
  let revision = sequence.revision;
  let eventSource: EventSource | undefined;
  let reconnectTimer: ReturnType<typeof setTimeout> | undefined;

  function applyChanges(changes: Schemas["SequenceEvent"]): void {
    revision = changes.revision;
    // Only a lead can cancel or retry the jobs that belong to no track.
    const jobs = changes.jobs.filter(
      (job) => job.track_id !== null || hasRole(getCurrentAccount(), job.project_id, "lead"),
    );
    editor.setState({ jobs, activeUsers: changes.people });
    editor.setProject(changes.project);
    invalidator.invalidateChanges(changes.frames, changes.track_ids);
    player.announceRevision(revision);
  }

  function closeStream(): void {
    clearTimeout(reconnectTimer);
    eventSource?.close();
  }

  function reopenStream(): void {
    closeStream();
    // A browser allows six connections per server, so only visible tabs keep a stream open.
    if (document.hidden) return;
    eventSource = new EventSource(`/api/sequences/${sequence.id}/events?since=${revision}`);
    eventSource.onopen = () => {
      player.loadFrames();
      void outbox.flushEntries();
    };
    eventSource.onmessage = ({ data }: MessageEvent<string>) =>
      applyChanges(JSON.parse(data) as Schemas["SequenceEvent"]);
    eventSource.onerror = () => {
      eventSource?.close();
      // `EventSource` does not expose the HTTP status, so the session may have expired.
      void checkSession();
      reconnectTimer = setTimeout(reopenStream, RECONNECT_DELAY_MILLISECONDS);
    };
  }

  document.addEventListener("visibilitychange", reopenStream);
  reopenStream();
  return () => {
    document.removeEventListener("visibilitychange", reopenStream);
    closeStream();
  };
}
