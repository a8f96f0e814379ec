import { Button, Group, Modal, Text } from "@mantine/core";
import { useStore } from "zustand";
import { formatCount } from "../../../shared/ui/format";
import { useEditor } from "../common/context";
import { focusStage } from "../common/focus";

/** Asks for confirmation before a track with unreviewed or missing masks is submitted for review. */
export function SubmitTrackDialog() {
  const editor = useEditor();
  const { transitions } = editor;
  const pendingSubmission = useStore(transitions.pendingSubmission);
  if (!pendingSubmission) return null;
  const { track, unreviewedCount, missingCount } = pendingSubmission;
  const closeDialog = () => {
    transitions.pendingSubmission.setState(null, true);
    focusStage();
  };
  const openSheet = () => {
    closeDialog();
    editor.setState({ selectedTrackId: track.id, isSheetOpen: true, isPlaying: false });
  };
  const confirmSubmission = () => {
    closeDialog();
    editor.selectTrack(track.id);
    transitions.submitTrack(true);
  };
  return (
    <Modal
      opened
      title={`Hand in ${editor.getTrackName(track.id)}?`}
      returnFocus={false}
      onClose={closeDialog}
    >
      {unreviewedCount > 0 && (
        <Text size="sm" mb="xs">
          {formatCount(unreviewedCount, "mask is", "masks are")} not reviewed. The queue does not offer the
          masks of a track in review.
        </Text>
      )}
      {missingCount > 0 && (
        <Text size="sm" mb="xs">
          {formatCount(missingCount, "box has", "boxes have")} no mask yet. The track cannot be approved until
          every box has one.
        </Text>
      )}
      <Group justify="flex-end" gap="xs" mt="md">
        <Button variant="default" onClick={confirmSubmission}>
          Hand in anyway
        </Button>
        <Button data-autofocus onClick={openSheet}>
          Look at the masks
        </Button>
      </Group>
    </Modal>
  );
}
