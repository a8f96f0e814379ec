import { Anchor, Group, Text, Tooltip } from "@mantine/core";
import { CloudAlert, CloudCheck, CloudOff, CloudUpload, PenLine } from "lucide-react";
import { Link } from "wouter";
import { useStore } from "zustand";
import { outbox } from "../outbox/appOutbox";
import { isDrawing } from "../outbox/entry";
import type { OutboxState } from "../outbox/outbox";
import { getSequencePath } from "../shared/routes";
import { formatCount } from "../shared/ui/format";

function describeSaveStatus({ entries, lastError, isDurable }: OutboxState, isDrawingActive: boolean) {
  const draftCount = entries.filter(({ rejectionReason }) => rejectionReason).length;
  const pendingText = formatCount(entries.length - draftCount, "edit");
  if (lastError && isDurable) {
    const detail = `${lastError}. Your edits are kept in this browser and will be sent, even if you close the tab.`;
    return { Icon: CloudOff, color: "yellow.4", text: `Offline: ${pendingText} waiting`, detail };
  }
  if (lastError) {
    const detail = `${lastError}, and this browser refuses to keep your edits. Do not close this tab.`;
    return { Icon: CloudAlert, color: "red.4", text: `Keep this tab open: ${pendingText} unsaved`, detail };
  }
  if (entries.length > draftCount)
    return { Icon: CloudUpload, color: "dimmed", text: "Saving…", detail: `Sending ${pendingText}` };
  if (draftCount > 0) {
    const detail = "They are kept in this browser until you decide";
    return {
      Icon: CloudAlert,
      color: "red.4",
      text: `${formatCount(draftCount, entries.some((entry) => entry.isDeadLettered || !isDrawing(entry)) ? "edit" : "drawing")} not saved`,
      detail,
    };
  }
  if (isDrawingActive)
    return { Icon: PenLine, color: "dimmed", text: "Drawing", detail: "It is saved when you finish" };
  return { Icon: CloudCheck, color: "dimmed", text: "Saved", detail: "The server has stored every edit" };
}

/**
 * Displays the outbox's status. If `isDrawingActive` is undefined, it renders only while an edit is unsaved.
 */
export function SaveStatus({ isDrawingActive }: { isDrawingActive?: boolean }) {
  const state = useStore(outbox.store);
  if (isDrawingActive === undefined && state.entries.length === 0) return null;
  const { Icon, color, text, detail } = describeSaveStatus(state, isDrawingActive ?? false);
  const draft = state.entries.find(({ rejectionReason }) => rejectionReason);
  return (
    <Tooltip label={detail} multiline maw={300}>
      <Group gap={6} c={color} miw={76} wrap="nowrap" role="status" aria-label="Save state">
        <Icon size={16} />
        <Text size="xs" fw={500} className="truncate">
          {draft && location.pathname !== getSequencePath(draft.sequenceId) ? (
            <Anchor
              component={Link}
              href={getSequencePath(draft.sequenceId)}
              inherit
              c="inherit"
              underline="always"
            >
              {text}
            </Anchor>
          ) : (
            text
          )}
        </Text>
      </Group>
    </Tooltip>
  );
}
