import { notifications } from "@mantine/notifications";
import { messageOf } from "#sdk/errors";

const closeButtonProps = { "aria-label": "Dismiss" };

export function notifyDone(message: string): void {
  notifications.show({ message, color: "green", role: "status", withBorder: true, closeButtonProps });
}

/** It stays until it is dismissed. */
export function notifyFailure(title: string, error: unknown): void {
  notifications.show({
    title,
    message: messageOf(error),
    color: "red",
    autoClose: false,
    withBorder: true,
    closeButtonProps,
  });
}
