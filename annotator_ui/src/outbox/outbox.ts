import { createStore } from "zustand/vanilla";
import { ApiError } from "../shared/api/client";
import type { Job, Schemas } from "../shared/api/types";
import { getTrackIds, mapTrackIds, type OutboxEntry, type PendingDrawing } from "./entry";
import { EntryDatabase } from "./entryDatabase";
import { findReverts, planRejection } from "./rejections";

/** The result of a stored entry. `job` is set for a propagation request, whose edit that job stores. */
export type EditResult = Schemas["EditResult"] & { job?: Job };

export interface Transport {
  /** Returns `entry` with its mask computed and `pending` unset. It stores nothing on the server. */
  resolvePending(entry: OutboxEntry, pending: PendingDrawing): Promise<OutboxEntry>;
  sendEntry(entry: OutboxEntry): Promise<EditResult>;
}

export interface OutboxState {
  entries: readonly OutboxEntry[];
  /** The error message of the last attempt while it is being retried, and null otherwise. */
  lastError: string | null;
  /** If false, writing to IndexedDB failed, so closing the tab loses the entries. */
  isDurable: boolean;
}

export interface OutboxListener {
  onStored?(entry: OutboxEntry, result: EditResult): void;
  /** Called when the edits with `abandonedKeys`, which include the key of `entry`, will never be stored. */
  onRejected?(entry: OutboxEntry, abandonedKeys: readonly string[]): void;
  /** Called when `entry` is discarded because it is invalid and contains no drawing. */
  onDropped?(entry: OutboxEntry, reason: string): void;
}

const RETRY_DELAYS_MILLISECONDS = [300, 1000, 2000, 4000];
const MAX_SERVER_ERRORS = 5;

/**
 * Persists edits in IndexedDB until the server has stored them, and sends them sequentially. Any tab may send
 * any entry, because the entry's key makes the request idempotent.
 */
export class Outbox {
  readonly store = createStore<OutboxState>(() => ({ entries: [], lastError: null, isDurable: true }));
  private readonly listeners = new Set<OutboxListener>();
  private readonly serverTrackIds = new Map<number, number>();
  private readonly database: EntryDatabase;
  private lastOrder = 0;
  private isSending = false;
  private failureCount = 0;
  /** The number of status 500 responses to the entry that is being sent. */
  private serverErrorCount = 0;
  private retryTimer: ReturnType<typeof setTimeout> | undefined;

  /** `userId` selects the database, so users who share a browser never read or send each other's edits. */
  constructor(
    private readonly transport: Transport,
    userId: Promise<number>,
  ) {
    this.database = new EntryDatabase(userId);
  }

  get pendingEntries(): OutboxEntry[] {
    return this.entries.filter((entry) => !entry.rejectionReason);
  }

  /** Returns the server's id for a temporary track `id`, or `id` itself if there is none. */
  resolveTrackId = (id: number): number => this.serverTrackIds.get(id) ?? id;

  addListener(listener: OutboxListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  addEntry(entry: Omit<OutboxEntry, "order">): void {
    this.lastOrder = Math.max(Date.now(), this.lastOrder + 1);
    this.updateEntries([mapTrackIds({ ...entry, order: this.lastOrder }, this.resolveTrackId)], []);
    void this.flushEntries();
  }

  /** Replaces the entry whose key is `entry.key`, in memory and in IndexedDB. */
  replaceEntry(entry: OutboxEntry): void {
    this.updateEntries([entry], []);
  }

  discardEntry(key: string): void {
    this.updateEntries([], [key]);
  }

  /** Retries the dead-lettered entries under their original keys. */
  retryDeadLettered(): void {
    const deadLetteredEntries = this.entries.filter((entry) => entry.isDeadLettered);
    this.updateEntries(
      deadLetteredEntries.map((entry) => ({ ...entry, rejectionReason: undefined, isDeadLettered: false })),
      [],
    );
    void this.flushEntries();
  }

  /** Loads the entries that other or closed tabs have persisted, and sends them. */
  async resumeSending(): Promise<void> {
    const knownKeys = new Set(this.entries.map(({ key }) => key));
    const storedEntries = await this.database.readEntries().catch(() => []);
    const newEntries = storedEntries.filter(({ key }) => !knownKeys.has(key));
    this.updateState(newEntries, []);
    await this.flushEntries();
  }

  /** Resolves when no entry is pending. */
  async waitUntilDrained(): Promise<void> {
    if (this.pendingEntries.length === 0) return;
    await new Promise<void>((resolve) => {
      const unsubscribe = this.store.subscribe(() => {
        if (this.pendingEntries.length > 0) return;
        unsubscribe();
        resolve();
      });
    });
  }

  async flushEntries(): Promise<void> {
    if (this.isSending) return;
    this.isSending = true;
    clearTimeout(this.retryTimer);
    try {
      for (let entry = this.pendingEntries.at(0); entry; entry = this.pendingEntries.at(0)) {
        await this.deliverEntry(entry);
        this.failureCount = this.serverErrorCount = 0;
        this.store.setState({ lastError: null });
      }
    } catch (error) {
      this.store.setState({ lastError: (error as Error).message });
      const delay =
        RETRY_DELAYS_MILLISECONDS[Math.min(this.failureCount++, RETRY_DELAYS_MILLISECONDS.length - 1)];
      this.retryTimer = setTimeout(() => void this.flushEntries(), delay);
    } finally {
      this.isSending = false;
    }
  }

  private async deliverEntry(entry: OutboxEntry): Promise<void> {
    const [operation] = entry.operations;
    const revertedEntry = this.entries.find(
      ({ key }) => operation?.type === "revert" && operation.key === key,
    );
    if (revertedEntry?.rejectionReason)
      return this.rejectEntry(revertedEntry, new ApiError(revertedEntry.rejectionReason, 409));
    const unsavedId = getTrackIds(entry).find((id) => id < 0);
    if (unsavedId !== undefined) {
      const creationEntry = this.entries.find(({ newTrack }) => newTrack?.id === unsavedId);
      if (creationEntry?.isDeadLettered) return this.deadLetterEntry(entry, creationEntry.rejectionReason!);
      return this.rejectEntry(entry, new ApiError("Its object has not been saved", 409));
    }
    if (entry.pending) return this.resolvePending(entry, entry.pending);
    let result: EditResult;
    try {
      result = await this.transport.sendEntry(entry);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // An edit that is forbidden, or that always causes a server error, must not block later edits.
      if (error.status === 403 || (error.status === 500 && ++this.serverErrorCount >= MAX_SERVER_ERRORS))
        return this.deadLetterEntry(entry, error.message);
      if (error.isRetryable) throw error;
      return this.rejectEntry(entry, error);
    }
    let remappedEntries: OutboxEntry[] = [];
    if (entry.newTrack && result.added_track_id !== null) {
      this.serverTrackIds.set(entry.newTrack.id, result.added_track_id);
      remappedEntries = this.entries
        .filter(({ key }) => key !== entry.key)
        .map((otherEntry) => mapTrackIds(otherEntry, this.resolveTrackId));
    }
    this.listeners.forEach((listener) =>
      listener.onStored?.(mapTrackIds(entry, this.resolveTrackId), result),
    );
    this.updateEntries(remappedEntries, [entry.key]);
  }

  /** Computes the entry's mask and persists it before it is sent, so that a retry sends the same pixels. */
  private async resolvePending(entry: OutboxEntry, pending: PendingDrawing): Promise<void> {
    try {
      this.replaceEntry(await this.transport.resolvePending(entry, pending));
    } catch (error) {
      if (!(error instanceof ApiError) || [0, 401].includes(error.status)) throw error;
      // A model failure must not block the edits that need no model.
      this.deadLetterEntry(entry, error.message);
    }
  }

  /** Keeps `entry` for a manual retry, unless its author has undone it. */
  private deadLetterEntry(entry: OutboxEntry, reason: string): void {
    if (findReverts(entry, this.entries).length % 2 === 1)
      return this.rejectEntry(entry, new ApiError(reason, 409));
    // Later edits of this tab are now stored first, so the entry must conflict with them as with any other
    // user's.
    const client = entry.client && { ...entry.client, keyPrefix: null };
    this.replaceEntry({ ...entry, client, rejectionReason: reason, isDeadLettered: true });
  }

  private rejectEntry(entry: OutboxEntry, error: ApiError): void {
    const { changedEntries, removedKeys, abandonedKeys, isDropped } = planRejection(
      entry,
      error,
      this.entries,
    );
    this.updateEntries(changedEntries, removedKeys);
    for (const listener of this.listeners) {
      if (abandonedKeys.length > 0) listener.onRejected?.(entry, abandonedKeys);
      if (isDropped) listener.onDropped?.(entry, error.message);
    }
  }

  private get entries(): readonly OutboxEntry[] {
    return this.store.getState().entries;
  }

  private updateEntries(changedEntries: readonly OutboxEntry[], removedKeys: readonly string[]): void {
    this.database
      .writeEntries(changedEntries, removedKeys)
      .catch(() => this.store.setState({ isDurable: false }));
    this.updateState(changedEntries, removedKeys);
  }

  private updateState(changedEntries: readonly OutboxEntry[], removedKeys: readonly string[]): void {
    const obsoleteKeys = new Set([...removedKeys, ...changedEntries.map(({ key }) => key)]);
    const entries = [...this.entries.filter(({ key }) => !obsoleteKeys.has(key)), ...changedEntries].sort(
      (a, b) => a.order - b.order,
    );
    this.store.setState({ entries });
  }
}
