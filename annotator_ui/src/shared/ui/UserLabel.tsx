import { Avatar, Group, Text } from "@mantine/core";
import type { ComponentProps } from "react";

const AVATAR_COLORS = [
  "blue",
  "cyan",
  "grape",
  "green",
  "indigo",
  "lime",
  "orange",
  "pink",
  "teal",
  "violet",
];

/** Displays the initials of `name`, in a color that is derived from it. */
export function UserAvatar({
  name,
  size = 24,
  ...props
}: ComponentProps<typeof Avatar<"div">> & { name: string }) {
  // Separators become spaces, so that "annotator-1" and "annotator-2" get different initials.
  const spacedName = name.replace(/@.*/, "").replace(/[-_.]+/g, " ");
  return (
    <Avatar name={spacedName} size={size} color="initials" allowedInitialsColors={AVATAR_COLORS} {...props} />
  );
}

export function UserLabel({ name, note }: { name: string; note?: string }) {
  return (
    <Group gap={8} wrap="nowrap" miw={0}>
      <UserAvatar name={name} aria-hidden />
      <Text size="sm" truncate>
        {name}
      </Text>
      {note && (
        <Text size="xs" c="dimmed">
          {note}
        </Text>
      )}
    </Group>
  );
}
