import { Button, Group, Stack, Text } from "@mantine/core";
import { useStore } from "zustand";
import { outbox } from "../../../outbox/appOutbox";
import type { OutboxEntry } from "../../../outbox/entry";
import { formatCount } from "../../../shared/ui/format";
import styles from "./stage.module.css";

function useEntries(sequenceId: number): OutboxEntry[] {
  return useStore(outbox.store, ({ entries }) => entries).filter((entry) => entry.sequenceId === sequenceId);
}

const discardEntries = (entries: readonly OutboxEntry[]) =>
  entries.forEach(({ key }) => outbox.discardEntry(key));

/**
 * Lists the dead-lettered edits, which failed with status 403 or repeatedly with 500. They do not block later
 * edits.
 */
export function FailedEdits({ sequenceId }: { sequenceId: number }) {
  const failedEntries = useEntries(sequenceId).filter((entry) => entry.isDeadLettered);
  if (failedEntries.length === 0) return null;
  const labels = new Set(failedEntries.map(({ label }) => label.toLowerCase()));
  return (
    <Stack className={styles.card} gap={4} role="alert" aria-label="Edits that were not stored">
      <Text size="sm" fw={650}>
        {formatCount(failedEntries.length, "edit")} could not be stored: {[...labels].join(", ")}
      </Text>
      <Text size="xs" c="dark.1">
        {failedEntries[0].rejectionReason}.
      </Text>
      <Group gap={6} mt={6}>
        <Button size="xs" onClick={() => outbox.retryDeadLettered()}>
          Try again
        </Button>
        <Button size="xs" variant="subtle" color="red.4" onClick={() => discardEntries(failedEntries)}>
          Discard
        </Button>
      </Group>
    </Stack>
  );
}

/** Offers to discard the rejected edits of a sequence that cannot be opened in the editor. */
export function OrphanedEdits({ sequenceId }: { sequenceId: number }) {
  const orphanedEntries = useEntries(sequenceId).filter((entry) => entry.rejectionReason);
  if (orphanedEntries.length === 0) return null;
  return (
    <Group justify="center" gap="xs">
      <Text size="sm" c="dimmed">
        This browser keeps {formatCount(orphanedEntries.length, "unsaved edit")} for when you can open it
        again.
      </Text>
      <Button size="xs" variant="subtle" color="red.4" onClick={() => discardEntries(orphanedEntries)}>
        Discard
      </Button>
    </Group>
  );
}
