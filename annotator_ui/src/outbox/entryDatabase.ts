import { invert } from "es-toolkit";
import { type IDBPDatabase, openDB } from "idb";
import type { Shape } from "../shared/annotations/shapes";
import { type FieldNames, renameKeys } from "../shared/renameKeys";
import type { OutboxEntry } from "./entry";

const OBJECT_STORE_NAME = "entries";

/**
 * The IndexedDB names of the fields that have another name in memory. Every other field is stored under its
 * own name. Browsers keep unsent entries across upgrades, so a renamed field must be added here.
 */
const STORED_FIELD_NAMES = {
  entry: { rejectionReason: "refusal", isDeadLettered: "stuck", propagation: "follow" },
  shape: { isUncertain: "doubtful", previousMask: "earlier", unclippedMask: "uncut" },
} satisfies {
  entry: Partial<Record<keyof OutboxEntry, string>>;
  shape: Partial<Record<keyof Shape, string>>;
};
const MEMORY_FIELD_NAMES = {
  entry: invert(STORED_FIELD_NAMES.entry),
  shape: invert(STORED_FIELD_NAMES.shape),
};

type EntryRecord = { patches: { change: object | null }[] };

/**
 * Returns a copy of `record` in which the entry's fields, and the shape fields of its patches, are renamed.
 */
function renameEntryFields(
  record: EntryRecord,
  newNames: { entry: FieldNames; shape: FieldNames },
): EntryRecord {
  const patches = record.patches.map((patch) => ({
    ...patch,
    change: patch.change && renameKeys(patch.change, newNames.shape),
  }));
  return { ...renameKeys(record, newNames.entry), patches };
}

/** Reads and writes one user's outbox entries in IndexedDB. */
export class EntryDatabase {
  private readonly database: Promise<IDBPDatabase>;

  constructor(userId: Promise<number>) {
    this.database = userId.then((id) =>
      openDB(`maskloop-outbox-${id}`, 1, {
        upgrade: (database) => void database.createObjectStore(OBJECT_STORE_NAME, { keyPath: "key" }),
      }),
    );
  }

  async readEntries(): Promise<OutboxEntry[]> {
    const records = (await (await this.database).getAll(OBJECT_STORE_NAME)) as EntryRecord[];
    return records.map((record) => renameEntryFields(record, MEMORY_FIELD_NAMES) as OutboxEntry);
  }

  /** Stores `changedEntries` and deletes the entries with `removedKeys`, in one transaction. */
  async writeEntries(changedEntries: readonly OutboxEntry[], removedKeys: readonly string[]): Promise<void> {
    const transaction = (await this.database).transaction(OBJECT_STORE_NAME, "readwrite", {
      durability: "strict",
    });
    const requests = [
      ...changedEntries.map((entry) => transaction.store.put(renameEntryFields(entry, STORED_FIELD_NAMES))),
      ...removedKeys.map((key) => transaction.store.delete(key)),
    ];
    // Without an explicit commit, the transaction waits for the page's event loop, which may be stopping.
    transaction.commit();
    await Promise.all([...requests, transaction.done]);
  }
}
