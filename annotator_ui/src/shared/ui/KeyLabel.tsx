import type { ReactNode } from "react";

/**
 * Displays a key name. Set `isDecorative` inside a button with `aria-keyshortcuts`, to hide it from screen
 * readers.
 */
export const KeyLabel = ({ children, isDecorative }: { children: ReactNode; isDecorative?: boolean }) => (
  <kbd className="key" aria-hidden={isDecorative}>
    {children}
  </kbd>
);
