import "fake-indexeddb/auto";
import { openDB } from "idb";
import { expect, test } from "vitest";
import { createRectMask } from "../shared/masks/testing";
import type { OutboxEntry } from "./entry";
import { EntryDatabase } from "./entryDatabase";

const mask = createRectMask(0, 0, 2, 2);
const propagation = { trackId: 1, frame: 0, direction: "forward" } as const;
const commonFields = { key: "a", order: 1, sequenceId: 1, label: "Brush", operations: [] };
const removalPatch = { frame: 1, trackId: 1, change: null };

const entry: OutboxEntry = {
  ...commonFields,
  patches: [
    { frame: 0, trackId: 1, change: { mask, isUncertain: true, previousMask: mask, unclippedMask: mask } },
    removalPatch,
  ],
  propagation,
  rejectionReason: "forbidden",
  isDeadLettered: true,
};
const storedRecord = {
  ...commonFields,
  patches: [
    { frame: 0, trackId: 1, change: { mask, doubtful: true, earlier: mask, uncut: mask } },
    removalPatch,
  ],
  follow: propagation,
  refusal: "forbidden",
  stuck: true,
};

test("writes an entry with the stored field names, and reads it back unchanged", async () => {
  const database = new EntryDatabase(Promise.resolve(1));
  await database.writeEntries([entry], []);
  const connection = await openDB("maskloop-outbox-1", 1);
  expect(await connection.getAll("entries")).toEqual([storedRecord]);
  expect(await database.readEntries()).toEqual([entry]);
});
