import { Button, Group, Stack, Text } from "@mantine/core";
import { getTrackIds, type OutboxEntry } from "../../../outbox/entry";
import { useEditor, useEditorState } from "../common/context";
import styles from "./stage.module.css";

/** Displays a rejected edit that contains no drawing, such as a deletion, a merge or an undo. */
export function RejectedEdit({ entry }: { entry: OutboxEntry }) {
  const editor = useEditor();
  const { key, label, operations, patches, propagation, rejectionReason } = entry;
  const trackIds = getTrackIds(entry);
  const tracks = useEditorState((state) => state.tracks);
  const existingTrackIds = trackIds.filter((id) => tracks.has(id));
  const canRepeat = trackIds.length > 0 && existingTrackIds.length === trackIds.length;

  const showTrack = () => {
    const [operation] = operations;
    editor.selectTrack(existingTrackIds[0]);
    editor.player.goToFrame(
      propagation?.frame ?? ("frame" in operation ? operation.frame : editor.state.frame),
    );
    editor.camera.fitObject();
  };
  const repeatEdit = () => {
    editor.finishGesture();
    if (!trackIds.every((id) => editor.editTargets.isEditable(id))) return;
    editor.history.submitEdit(label, operations, patches, { propagation });
    editor.outbox.discardEntry(key);
  };
  return (
    <Stack className={styles.card} gap={4} role="alert" aria-label="Edit that was not made">
      <Text size="sm" fw={650}>
        {label}
        {existingTrackIds.length > 0 &&
          ` (${existingTrackIds.map((id) => editor.getTrackName(id)).join(" and ")})`}
        : not done
      </Text>
      <Text size="xs" c="dark.1">
        {rejectionReason}.
      </Text>
      <Group gap={6} mt={6}>
        {existingTrackIds.length > 0 && (
          <Button size="xs" variant="default" onClick={showTrack}>
            Show the track
          </Button>
        )}
        {canRepeat && (
          <Button size="xs" variant="default" onClick={repeatEdit}>
            Do it anyway
          </Button>
        )}
        <Button size="xs" variant="subtle" color="red.4" onClick={() => editor.outbox.discardEntry(key)}>
          Discard
        </Button>
      </Group>
    </Stack>
  );
}
