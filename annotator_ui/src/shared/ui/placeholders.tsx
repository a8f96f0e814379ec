import { Button, Group, Loader, Stack, Text, ThemeIcon, Title } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  text: ReactNode;
  color?: string;
  children?: ReactNode;
}

/** Renders the placeholder for a view without content, with an explanation and optional actions. */
export function EmptyState({ icon: Icon, title, text, color, children }: EmptyStateProps) {
  return (
    <Stack align="center" gap="xs" py={64} px="md" ta="center">
      <ThemeIcon size={56} radius="xl" variant="light" color={color}>
        <Icon size={26} />
      </ThemeIcon>
      <Title order={2} size="h4" mt="xs">
        {title}
      </Title>
      <Text c="dimmed" size="sm" maw={440}>
        {text}
      </Text>
      <Group mt="sm">{children}</Group>
    </Stack>
  );
}

export function ErrorState({
  title,
  reason,
  onRetry,
}: {
  title: string;
  reason: string;
  onRetry?: () => void;
}) {
  return (
    <div role="alert">
      <EmptyState icon={TriangleAlert} color="red" title={title} text={reason}>
        {onRetry && <Button onClick={onRetry}>Try again</Button>}
        <Button component={Link} href="/" variant="default">
          All projects
        </Button>
      </EmptyState>
    </div>
  );
}

/** Renders the error or the loading indicator of a `query` that has no data yet. */
export function QueryPlaceholder({ query, subject }: { query: UseQueryResult; subject: string }) {
  if (query.error) {
    return (
      <ErrorState
        title={`Could not load ${subject}`}
        reason={query.error.message}
        onRetry={() => void query.refetch()}
      />
    );
  }
  return <LoadingIndicator subject={subject} />;
}

export function LoadingIndicator({ subject }: { subject: string }) {
  return (
    <Group justify="center" py={96} gap="sm" role="status">
      <Loader size="sm" />
      <Text c="dimmed" size="sm">
        Loading {subject}…
      </Text>
    </Group>
  );
}
