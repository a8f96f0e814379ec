import type { MouseEvent } from "react";

/**
 * The stage's element id. Tab selects objects while the stage has the focus, and moves between controls
 * otherwise.
 */
export const STAGE_ID = "stage";

export function focusStage(): void {
  // The stage is inert, and cannot receive the focus, while the contact sheet is open.
  (document.activeElement as HTMLElement | null)?.blur();
  document.getElementById(STAGE_ID)?.focus();
}

export const isStageFocused = () =>
  document.activeElement === document.body || document.activeElement?.id === STAGE_ID;

export function toggleFocus(): void {
  if (isStageFocused()) document.querySelector<HTMLElement>("[role=toolbar] button")?.focus();
  else focusStage();
}

const POPUP_SELECTOR = "[role=dialog], [role=menu]";

// This handler and the next keep a clicked control from capturing Tab, Space and the arrow keys.
export function preventButtonFocus(event: MouseEvent): void {
  const button = (event.target as Element).closest("button");
  if (!button || button.closest(POPUP_SELECTOR)) return;
  event.preventDefault();
  focusStage();
}

export function blurClickedControl(): void {
  setTimeout(() => {
    const focusedElement = document.activeElement;
    if (
      focusedElement?.matches("[type=radio], [type=checkbox], [role=slider]") &&
      !focusedElement.closest(POPUP_SELECTOR)
    )
      focusStage();
  });
}
