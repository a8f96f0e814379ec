import "fake-indexeddb/auto";
import { IDBFactory } from "fake-indexeddb";
import { beforeEach, expect, test, vi } from "vitest";
import { ApiError } from "../shared/api/client";
import { createRectMask } from "../shared/masks/testing";
import type { OutboxEntry } from "./entry";
import { type EditResult, Outbox, type Transport } from "./outbox";

const STORED_RESULT: EditResult = { revision: 5, frames: [0], track_ids: [1], added_track_id: null };
const mockSend = () => vi.fn<(entry: OutboxEntry) => Promise<EditResult>>().mockResolvedValue(STORED_RESULT);
const mockOfflineSend = () => mockSend().mockRejectedValue(new ApiError("offline", 0));
const resolvePending = vi.fn<Transport["resolvePending"]>();
const createOutbox = (sendEntry: ReturnType<typeof mockSend>, userId = 1) =>
  new Outbox({ sendEntry, resolvePending }, Promise.resolve(userId));
const getEntryKeys = (outbox: Outbox) => outbox.store.getState().entries.map(({ key }) => key);

function createStroke(key: string, trackId = 1, baseEdit: string | null = null): Omit<OutboxEntry, "order"> {
  return {
    key,
    sequenceId: 1,
    label: "Brush",
    operations: [
      { type: "set_mask", track_id: trackId, frame: 0, base_version: 1, base_edit: baseEdit, rle: "" },
    ],
    patches: [{ frame: 0, trackId, change: { mask: createRectMask(0, 0, 2, 2) } }],
  };
}

const createRevert = (key: string, revertedKey: string): Omit<OutboxEntry, "order"> => ({
  ...createStroke(key),
  operations: [{ type: "revert", key: revertedKey }],
});

beforeEach(() => {
  globalThis.indexedDB = new IDBFactory();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
});

test.each([0, 401, 503])(
  "after status %d an edit is retried with the same key, before later edits",
  async (status) => {
    const sendEntry = mockSend().mockRejectedValueOnce(new ApiError("not now", status));
    const outbox = createOutbox(sendEntry);
    outbox.addEntry(createStroke("a"));
    outbox.addEntry(createStroke("b"));
    await vi.advanceTimersByTimeAsync(0);
    expect(outbox.store.getState().lastError).toBe("not now");
    await vi.advanceTimersByTimeAsync(300);
    expect(sendEntry.mock.calls.map(([{ key }]) => key)).toEqual(["a", "a", "b"]);
    expect(outbox.store.getState()).toMatchObject({ entries: [], lastError: null });
  },
);

test("a new tab sends the entries of a closed tab exactly once", async () => {
  const closedOutbox = createOutbox(mockOfflineSend());
  closedOutbox.addEntry(createStroke("b"));
  closedOutbox.addEntry(createStroke("a"));
  await closedOutbox.resumeSending();
  const sendEntry = mockSend();
  await createOutbox(sendEntry).resumeSending();
  await createOutbox(sendEntry).resumeSending();
  expect(sendEntry.mock.calls.map(([{ key }]) => key)).toEqual(["b", "a"]);
});

test("rejected strokes merge into one persistent draft that blocks no other edit", async () => {
  const conflict = new ApiError("changed by somebody", 409);
  const outbox = createOutbox(mockSend().mockRejectedValueOnce(conflict).mockRejectedValueOnce(conflict));
  outbox.addEntry(createStroke("a"));
  outbox.addEntry(createStroke("b", 1, "a"));
  outbox.addEntry(createStroke("c", 2));
  await outbox.waitUntilDrained();
  await outbox.resumeSending();
  const sendEntry = mockSend();
  const reopenedOutbox = createOutbox(sendEntry);
  await reopenedOutbox.resumeSending();
  expect(getEntryKeys(reopenedOutbox)).toEqual(["b"]);
  expect(reopenedOutbox.store.getState().entries[0]).toMatchObject({
    rejectionReason: conflict.message,
    patches: createStroke("b").patches,
  });
  expect(sendEntry).not.toHaveBeenCalled();
});

test("edits of a track that was created offline are sent with its server id", async () => {
  const sendEntry = mockSend().mockResolvedValueOnce({ ...STORED_RESULT, added_track_id: 42 });
  const outbox = createOutbox(sendEntry);
  outbox.addEntry({ ...createStroke("a"), newTrack: { id: -7, classId: 1 } });
  outbox.addEntry(createStroke("b", -7));
  await outbox.waitUntilDrained();
  expect(sendEntry.mock.lastCall?.[0].operations).toMatchObject([{ track_id: 42 }]);
});

test("a user's entries are sent only by that user", async () => {
  const firstUserOutbox = createOutbox(mockOfflineSend());
  firstUserOutbox.addEntry(createStroke("a"));
  await firstUserOutbox.resumeSending();
  const sendEntry = mockSend();
  await createOutbox(sendEntry, 2).resumeSending();
  expect(sendEntry).not.toHaveBeenCalled();
  await createOutbox(sendEntry).resumeSending();
  expect(sendEntry).toHaveBeenCalledOnce();
});

test.each([
  [403, ["a"]],
  [500, ["a"]],
  [503, ["a", "b"]],
])("an edit that always fails with status %d leaves %j to be retried", async (status, expectedKeys) => {
  const sendEntry = mockSend().mockImplementation(({ key }) =>
    key === "a" ? Promise.reject(new ApiError("no", status)) : Promise.resolve(STORED_RESULT),
  );
  const outbox = createOutbox(sendEntry);
  outbox.addEntry({ ...createStroke("a"), operations: [{ type: "delete_track", track_id: 1 }], patches: [] });
  outbox.addEntry(createStroke("b", 2));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(getEntryKeys(outbox)).toEqual(expectedKeys);
  sendEntry.mockClear().mockResolvedValue(STORED_RESULT);
  outbox.retryDeadLettered();
  await outbox.waitUntilDrained();
  expect(sendEntry.mock.calls.map(([{ key }]) => key)).toEqual(expectedKeys);
});

test.each([
  ["an undone stroke", [createRevert("undo", "b")], ["a"]],
  ["a redone stroke", [createRevert("undo", "b"), createRevert("redo", "undo")], ["b"]],
  ["a stroke after an undo", [createRevert("undo", "b"), createStroke("c", 1, "undo")], ["c"]],
  ["two undone strokes", [createRevert("undo-b", "b"), createRevert("undo-a", "a")], []],
])("after %s, the draft is the last displayed mask", async (_name, laterEntries, expectedKeys) => {
  const outbox = createOutbox(mockSend().mockRejectedValue(new ApiError("changed", 409)));
  for (const entry of [createStroke("a"), createStroke("b", 1, "a"), ...laterEntries]) outbox.addEntry(entry);
  await outbox.waitUntilDrained();
  expect(getEntryKeys(outbox)).toEqual(expectedKeys);
});

test("non-conflicting operations are resent under the same key, and conflicting ones are kept", async () => {
  const sendEntry = mockSend().mockRejectedValueOnce(new ApiError("changed", 409, { 1: "changed" }));
  const outbox = createOutbox(sendEntry);
  const strokes = [1, 2, 3].map((trackId) => createStroke("a", trackId));
  outbox.addEntry({
    ...strokes[0],
    operations: strokes.flatMap(({ operations }) => operations),
    patches: strokes.flatMap(({ patches }) => patches),
  });
  await outbox.waitUntilDrained();
  expect(sendEntry.mock.lastCall?.[0]).toMatchObject({
    key: "a",
    operations: [{ track_id: 1 }, { track_id: 3 }],
  });
  expect(outbox.store.getState().entries).toMatchObject([
    { rejectionReason: "changed", patches: [{ trackId: 2 }] },
  ]);
});

test("a model failure dead-letters the prompts and their track's later edits, and blocks no other edit", async () => {
  resolvePending.mockRejectedValueOnce(new ApiError("no worker", 503));
  resolvePending.mockImplementation((entry) => Promise.resolve({ ...entry, pending: undefined }));
  const sendEntry = mockSend().mockResolvedValue({ ...STORED_RESULT, added_track_id: 42 });
  const outbox = createOutbox(sendEntry);
  const pending = { prompts: [], lockedPixels: createRectMask(0, 0, 0, 0) };
  outbox.addEntry({ ...createStroke("a"), pending, newTrack: { id: -7, classId: 1 } });
  outbox.addEntry(createStroke("b", -7));
  outbox.addEntry(createStroke("c", 2));
  await outbox.waitUntilDrained();
  outbox.retryDeadLettered();
  await outbox.waitUntilDrained();
  expect(sendEntry.mock.calls.map(([{ key }]) => key)).toEqual(["c", "a", "b"]);
});
