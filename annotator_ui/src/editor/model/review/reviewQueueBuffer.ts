import { useSession } from "../../../session/session";
import { isSubmitted } from "../../../shared/annotations/trackStates";
import {
  api,
  type ApiError,
  getProjectParams,
  getSequenceParams,
  unwrapResponse,
} from "../../../shared/api/client";
import type { QueueItem, Track } from "../../../shared/api/types";
import { showError } from "../../../shared/ui/notifications";
import type { EditorCore } from "../state/editorCore";

// The buffer is small, so that its order follows regenerated masks and other users can claim high-priority
// items.
const BUFFER_SIZE = 3;
// A claim expires on the server after 15 minutes. Older items are dropped to leave time for the correction.
const MAX_ITEM_AGE_MILLISECONDS = 5 * 60_000;
const RENEWAL_INTERVAL_MILLISECONDS = 60_000;
const MAX_SKIPPED_ITEMS = 1000;

// A track can be deleted or submitted for review while its items are buffered.
const isTrackEditable = (track?: Track) => !!track && !isSubmitted(track);

type ClaimedItem = QueueItem & { claimedAt: number };
type ItemKey = [trackId: number, frame: number];

type ReviewQueueBufferHost = Pick<EditorCore, "sequence" | "state">;

/** Buffers the items of the shared review queue that the current user has claimed. */
export class ReviewQueueBuffer {
  private items: ClaimedItem[] = [];
  /** Items that were opened, or that have an unsaved edit. They are excluded from the next claim request. */
  private readonly skippedItems = new Map<string, ItemKey>();
  private pendingClaim: Promise<number> | undefined;
  private hasClaims = false;
  private renewedAt = 0;

  constructor(private readonly editor: ReviewQueueBufferHost) {}

  get upcomingItems(): ClaimedItem[] {
    const { tracks } = this.editor.state;
    const minClaimTime = Date.now() - MAX_ITEM_AGE_MILLISECONDS;
    return this.items.filter(
      (item) => isTrackEditable(tracks.get(item.track_id)) && item.claimedAt > minClaimTime,
    );
  }

  skipItem(trackId: number, frame: number): void {
    this.renewedAt = Date.now();
    this.items = this.items.filter((item) => item.track_id !== trackId || item.frame !== frame);
    if (trackId > 0) this.skippedItems.set(String([trackId, frame]), [trackId, frame]);
  }

  /** Stops excluding an item, once the server has stored its edit. */
  markItemSaved(trackId: number, frame: number): void {
    this.skippedItems.delete(String([trackId, frame]));
  }

  /** Lets the queue return the skipped items again. Returns false if no item was skipped. */
  resetSkipped(): boolean {
    const hasSkippedItems = this.skippedItems.size > 0;
    this.skippedItems.clear();
    return hasSkippedItems;
  }

  /**
   * Refills the buffer. If no item is available, it resolves to the number of masks that other users have
   * claimed.
   */
  claimItems(): Promise<number> {
    return (this.pendingClaim ??= this.requestItems().finally(() => (this.pendingClaim = undefined)));
  }

  /** Renews the claim on an item, at most once per renewal interval. The claims of an idle tab expire. */
  renewClaim({ track_id, frame }: QueueItem): void {
    if (Date.now() - this.renewedAt < RENEWAL_INTERVAL_MILLISECONDS) return;
    this.renewedAt = Date.now();
    const request = { ...getSequenceParams(this.editor.sequence.id), body: { track_id, frame } };
    unwrapResponse(api.PUT("/api/sequences/{sequence_id}/queue/hold", request)).catch(
      (error: ApiError) => error.status === 409 && showError(error),
    );
  }

  releaseClaims(): void {
    if (!this.hasClaims || useSession.getState().isLocked) return;
    [this.items, this.hasClaims] = [[], false];
    const { id, project } = this.editor.sequence;
    const params = { path: { project_id: project.id }, query: { sequence_id: id } };
    // A failure is ignored, because claims also expire on the server.
    api.DELETE("/api/projects/{project_id}/queue/pull", { params, keepalive: true }).catch(() => {});
  }

  private async requestItems(): Promise<number> {
    const { id, project } = this.editor.sequence;
    const bufferedKeys = this.upcomingItems.map(({ track_id, frame }): ItemKey => [track_id, frame]);
    const excludedKeys = [...this.skippedItems.values(), ...bufferedKeys].slice(-MAX_SKIPPED_ITEMS);
    const claimRequest = {
      sequence_id: id,
      count: Math.max(BUFFER_SIZE - bufferedKeys.length, 1),
      skip: excludedKeys,
    };
    this.hasClaims = true;
    const { items, with_others: claimedByOthersCount } = await unwrapResponse(
      api.POST("/api/projects/{project_id}/queue/pull", {
        ...getProjectParams(project.id),
        body: claimRequest,
      }),
    );
    const newItems = items.filter(({ track_id, frame }) => !this.skippedItems.has(String([track_id, frame])));
    this.items = [...this.upcomingItems, ...newItems.map((item) => ({ ...item, claimedAt: Date.now() }))];
    return claimedByOthersCount;
  }
}
