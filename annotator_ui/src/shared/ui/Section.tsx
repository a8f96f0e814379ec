import { Group, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

interface SectionProps {
  title: string;
  description?: ReactNode;
  /** The buttons to display to the right of the title. */
  actions?: ReactNode;
  children?: ReactNode;
}

/** Renders a page section with a title, an optional description and optional actions. */
export function Section({ title, description, actions, children }: SectionProps) {
  return (
    <Stack gap="sm" component="section" aria-label={title} miw={0}>
      <Group justify="space-between" wrap="nowrap">
        <div>
          <Title order={2} size="h5">
            {title}
          </Title>
          {description && (
            <Text size="sm" c="dimmed">
              {description}
            </Text>
          )}
        </div>
        <Group gap="xs" wrap="nowrap" flex="none">
          {actions}
        </Group>
      </Group>
      {children}
    </Stack>
  );
}
