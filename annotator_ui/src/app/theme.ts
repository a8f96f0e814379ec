import { createTheme } from "@mantine/core";

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  headings: { fontWeight: "650" },
  primaryColor: "brand",
  primaryShade: 6,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  // prettier-ignore
  colors: {
    brand: ["#eef0ff", "#dadeff", "#b7bffc", "#9aa5fa", "#8491f6", "#6c79f0", "#5562e4", "#4652cf", "#3a44b0", "#2f3790"],
    dark: ["#e4e7ee", "#bcc2d0", "#9aa3b5", "#767f93", "#333947", "#282d39", "#1d212b", "#14171e", "#0f1116", "#0a0b0f"],
  },
  components: {
    Tooltip: {
      defaultProps: { openDelay: 350, color: "dark.4", events: { hover: true, focus: true, touch: false } },
    },
    Card: { classNames: { root: "card" } },
    InputWrapper: { defaultProps: { withAsterisk: false } },
    Table: { defaultProps: { borderColor: "dark.5" } },
    Notification: { defaultProps: { withBorder: true, bg: "dark.5" } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
  },
});
