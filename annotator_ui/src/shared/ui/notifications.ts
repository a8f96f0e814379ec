import { notifications } from "@mantine/notifications";

/**
 * Displays `message` in a toast that replaces the previous one, so that toasts do not stack over the image.
 */
export function showNotice(message: string): void {
  const notice = { id: "notice", message, autoClose: 3500, role: "status", withCloseButton: false };
  notifications.show(notice);
  notifications.update(notice);
}

export function showErrorMessage(message: string, title?: string): void {
  notifications.show({
    id: message,
    title,
    message,
    color: "red",
    autoClose: 8000,
    closeButtonProps: { "aria-label": "Dismiss" },
  });
}

export const showError = (error: Error) => showErrorMessage(error.message);
