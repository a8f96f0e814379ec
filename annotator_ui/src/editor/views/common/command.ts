import type { LucideIcon } from "lucide-react";
import type { Editor } from "../../model/editor";

/**
 * A user action. Keyboard shortcuts, buttons, menus and the help dialog are all generated from
 * `COMMAND_GROUPS`.
 */
export interface Command {
  title: string;
  keys: readonly string[];
  icon?: LucideIcon;
  runCommand(editor: Editor, isRepeat?: boolean): void;
  /** If true, the command runs again on each key repeat. */
  isRepeatable?: boolean;
  /** If true, the shortcut also works while the contact sheet is open. */
  isEnabledInSheet?: boolean;
}
