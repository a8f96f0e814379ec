const KEY_NAMES: Record<string, string> = {
  " ": "Space",
  Escape: "Esc",
  Delete: "Del",
  Backspace: "Del", // A Mac keyboard labels this key "delete".
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
};
const TOOL_KEY_CODE = /^Digit([1-4])$/;
const NON_LATIN_LETTERS = /^(?:(?!\p{Script=Latin})[\p{L}\p{M}])+$/u;
// The Greek and Hebrew layouts have no Latin letters, but put these symbols on letter keys.
const NON_LATIN_LAYOUT_SYMBOLS: Record<string, string[] | undefined> = { KeyQ: [";", ":", "/"], KeyW: ["'"] };

type KeyPress = Pick<KeyboardEvent, "key" | "code" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey"> &
  Partial<Pick<KeyboardEvent, "keyCode">>;

/** Returns the command table's name for `event`, such as "Ctrl+Shift+Z", on any keyboard layout. */
export function getKeyName(event: KeyPress): string {
  const { ctrlKey, metaKey, altKey, shiftKey } = event;
  const name = getUnmodifiedName(event);
  // Layouts differ in the modifiers that a symbol needs: Shift, AltGr (Ctrl and Alt) or, for brackets, a
  // Mac's Option.
  const isTypedSymbol = /^[-+=.,]$/.test(name)
    ? ctrlKey === altKey
    : /^[[\]]$/.test(name) && (altKey || !ctrlKey);
  if (isTypedSymbol && !metaKey) return name;
  return [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift", name]
    .filter(Boolean)
    .join("+");
}

/**
 * Returns the typed character, or a name from the physical `code` where the character does not identify the
 * key.
 */
function getUnmodifiedName({ key, code, altKey, keyCode = 0 }: KeyPress): string {
  if (/^[\dA-Z[\].,]$/.test(key.toUpperCase())) return key.toUpperCase();
  // The keys 1 to 4 are labeled with their digit on every layout, and select tools even where they type "+".
  const toolDigit = TOOL_KEY_CODE.exec(code)?.[1];
  if (toolDigit) return toolDigit;
  // A Mac's Option key replaces the letter with a symbol. `keyCode` still holds the layout's letter.
  if (altKey && key === "µ") return "M";
  if (altKey && keyCode >= 65 && keyCode <= 90 && !/^[-+=]$/.test(key)) return String.fromCharCode(keyCode);
  const isNonLatinLayout = NON_LATIN_LETTERS.test(key) || NON_LATIN_LAYOUT_SYMBOLS[code]?.includes(key);
  const qwertyLetter = isNonLatinLayout ? /^Key(.)$/.exec(code)?.[1] : undefined;
  return qwertyLetter ?? KEY_NAMES[key] ?? key;
}
