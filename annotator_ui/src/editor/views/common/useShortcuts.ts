import { useWindowEvent } from "@mantine/hooks";
import { useSession } from "../../../session/session";
import { showNotice } from "../../../shared/ui/notifications";
import type { Editor } from "../../model/editor";
import { COMMANDS } from "./commands";
import { isStageFocused } from "./focus";
import { getKeyName } from "./keys";

const KEY_CAPTURING_SELECTOR =
  "input:not([type=checkbox], [type=radio]), select, textarea, [role=dialog], [role=menu], [role=listbox]";
const CONTROL_KEYS = ["Tab", "Shift+Tab", "Space", "Enter"];
const ARROW_KEYS = ["←", "→", "↑", "↓"];

/** Returns the key name of `event`, or null if the focused control handles that key. */
export function getShortcutName(event: KeyboardEvent): string | null {
  if (useSession.getState().isLocked) return null;
  const name = getKeyName(event);
  if (["F1", "Ctrl+S"].includes(name)) return name;
  const focusedElement = event.target as Element;
  if (event.defaultPrevented || focusedElement.closest(KEY_CAPTURING_SELECTOR)) return null;
  if (ARROW_KEYS.includes(name) && focusedElement.matches("input")) return null;
  return CONTROL_KEYS.includes(name) && !isStageFocused() ? null : name;
}

export function useShortcuts(editor: Editor): void {
  useWindowEvent("keydown", (event) => {
    const name = getShortcutName(event);
    const command = Object.values(COMMANDS).find(({ keys }) => name !== null && keys.includes(name));
    const { isSheetOpen, dialog } = editor.state;
    if (!command || (isSheetOpen && (!command.isEnabledInSheet || event.key === "Tab"))) return;
    event.preventDefault();
    // During a gesture, users press Backspace to remove a vertex. That must not delete the track.
    if (event.key === "Backspace" && editor.tool.isBusy) return showNotice("Ctrl+Z takes back the last step");
    if (!dialog && (!event.repeat || command.isRepeatable)) command.runCommand(editor, event.repeat);
  });
}
