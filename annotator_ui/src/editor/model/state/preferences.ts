import { invert } from "es-toolkit";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import { renameKeys } from "../../../shared/renameKeys";

export const DEFAULT_APPEARANCE = {
  opacity: 0.35,
  outlineOnly: false,
  brightness: 1,
  contrast: 1,
  showsPreviousFrame: false,
  showChanges: true,
  allBoxes: false,
  showsLabels: true,
  isSmoothingEnabled: false,
};

const DEFAULT_PREFERENCES = {
  ...DEFAULT_APPEARANCE,
  scrollPans: false,
  framesPerSecond: 10,
  brushSize: 10,
  sheetOrder: "time" as "time" | "doubt",
  sheetSize: 100,
  isHintDismissed: false,
};

export type Preferences = typeof DEFAULT_PREFERENCES;

/** The `localStorage` names of the preferences that have another name in memory. */
const STORED_FIELD_NAMES = {
  showsPreviousFrame: "ghost",
  showsLabels: "names",
  isSmoothingEnabled: "smooth",
  isHintDismissed: "hintSeen",
} satisfies Partial<Record<keyof Preferences, string>>;

/** The store of the user's preferences, which persists in `localStorage`. */
export const usePreferences = create(
  persist(() => DEFAULT_PREFERENCES, {
    name: "maskloop-preferences",
    partialize: (preferences) => renameKeys(preferences, STORED_FIELD_NAMES),
    merge: (storedPreferences, defaults) => ({
      ...defaults,
      ...renameKeys(storedPreferences ?? {}, invert(STORED_FIELD_NAMES)),
    }),
  }),
);

export const setPreferences = (changes: Partial<Preferences>) => void usePreferences.setState(changes);
export const getPreferences = () => usePreferences.getState();
