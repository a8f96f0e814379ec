import { mapKeys } from "es-toolkit";

/** Maps a property's current name to its new name. */
export type FieldNames = Record<string, string | undefined>;

/** Returns a shallow copy of `record` with the keys in `newNames` renamed, and all other keys unchanged. */
export const renameKeys = (record: object, newNames: FieldNames) =>
  mapKeys(record, (_, key) => newNames[key] ?? key);
