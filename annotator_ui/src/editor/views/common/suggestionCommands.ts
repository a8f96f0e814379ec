import { resolveSuggestion, showNextSuggestion, toggleSuggestionSide } from "../../model/suggestions";
import type { Command } from "./command";

export const SUGGESTION_COMMANDS = {
  applySuggestion: {
    title: "Merge, split or delete as suggested",
    keys: ["J"],
    runCommand: (editor) => void resolveSuggestion(editor, true),
  },
  dismissSuggestion: {
    title: "Dismiss the suggestion",
    keys: ["K"],
    runCommand: (editor) => void resolveSuggestion(editor, false),
  },
  nextSuggestion: { title: "Next suggestion", keys: ["Shift+J"], runCommand: showNextSuggestion },
  toggleSuggestionSide: {
    title: "Flip between before and after",
    keys: ["Shift+K"],
    runCommand: toggleSuggestionSide,
  },
} satisfies Record<string, Command>;
