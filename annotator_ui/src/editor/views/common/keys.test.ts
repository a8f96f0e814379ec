import { expect, test } from "vitest";
import { COMMANDS } from "./commands";
import { getKeyName } from "./keys";

const NO_MODIFIERS = { ctrlKey: false, metaKey: false, altKey: false, shiftKey: false };

test.each([
  [{ key: "!", code: "Digit1", shiftKey: true }, "Shift+1"],
  [{ key: "Z", code: "KeyZ", metaKey: true, shiftKey: true }, "Ctrl+Shift+Z"],
  [{ key: "z", code: "KeyY", ctrlKey: true }, "Ctrl+Z"],
  [{ key: "µ", code: "KeyM", altKey: true }, "Alt+M"],
  [{ key: "а", code: "KeyF" }, "F"],
  [{ key: "+", code: "Equal", shiftKey: true }, "+"],
  [{ key: "[", code: "Digit8", ctrlKey: true, altKey: true }, "["],
  [{ key: "-", code: "Minus", ctrlKey: true }, "Ctrl+-"],
])("formats %o as %s", (keyEvent, expectedName) => {
  expect(getKeyName({ ...NO_MODIFIERS, ...keyEvent })).toBe(expectedName);
});

const SHIFT = { shiftKey: true };
const ALT_GR = { ctrlKey: true, altKey: true };

test.each([
  ["Swiss", "+", "Digit1", SHIFT, "brush"],
  ["Swiss", "=", "Digit0", SHIFT, "bringToFront"],
  ["Swiss", "-", "Slash", {}, "sendToBack"],
  ["Hungarian", "+", "Digit3", SHIFT, "addPolygon"],
  ["Hungarian", "=", "Digit7", SHIFT, "bringToFront"],
  ["Hungarian", "[", "KeyF", ALT_GR, "decreaseBrushSize"],
  ["Turkish Q", "+", "Digit4", SHIFT, "subtractPolygon"],
  ["Turkish Q", "ı", "KeyI", {}, "ignoreRegion"],
  ["Turkish F", "ı", "KeyR", {}, "ignoreRegion"],
  ["Turkish F", "ö", "KeyX", {}, undefined],
  ["Turkish F", "ğ", "KeyE", {}, undefined],
  ["Czech", "+", "Digit1", {}, "brush"],
  ["Czech", "1", "Digit1", SHIFT, "brush"],
  ["Czech", "ě", "Digit2", {}, "eraser"],
  ["Czech", "=", "Minus", {}, "bringToFront"],
  ["French", "&", "Digit1", {}, "brush"],
  ["French", "-", "Digit6", {}, "sendToBack"],
  ["French", "?", "KeyM", SHIFT, undefined],
  ["French Mac", "µ", "Semicolon", { altKey: true }, "split"],
  ["French Mac", "∞", "KeyM", { altKey: true, keyCode: 188 }, undefined],
  ["German", "+", "BracketRight", {}, "bringToFront"],
  ["German Mac", "[", "Digit5", { altKey: true }, "decreaseBrushSize"],
  ["Dvorak", "'", "KeyQ", {}, undefined],
  ["Dvorak", ";", "KeyZ", { ctrlKey: true }, undefined],
  ["Russian", "я", "KeyZ", { ctrlKey: true }, "undo"],
  ["Greek", ";", "KeyQ", {}, "nextInQueue"],
  ["Arabic", "لا", "KeyB", {}, "box"],
  ["any", "Dead", "KeyX", {}, undefined],
  ["any", "+", "NumpadAdd", {}, "bringToFront"],
  ["Mac", "Backspace", "Backspace", {}, "delete"],
])("%s layout: %s on %s with %o runs %s", (_layout, key, code, modifiers, expectedCommand) => {
  const name = getKeyName({ ...NO_MODIFIERS, key, code, ...modifiers });
  expect(Object.entries(COMMANDS).find(([, { keys }]) => keys.includes(name))?.[0]).toBe(expectedCommand);
});

test("no key is bound to two commands", () => {
  const keys = Object.values(COMMANDS).flatMap((command) => command.keys);
  expect(keys).toEqual([...new Set(keys)]);
});
