import { Button, Group, Modal, Text } from "@mantine/core";
import { useEditor, useEditorState } from "../common/context";
import { focusStage } from "../common/focus";

/** Asks for confirmation before merging two tracks of different classes. */
export function MergeDialog() {
  const editor = useEditor();
  const merge = useEditorState(({ unconfirmedMerge }) => unconfirmedMerge);
  if (!merge) return null;
  const [name, otherName] = [merge.trackId, merge.otherId].map((id) => editor.getTrackName(id));
  const className = editor.getClassName(merge.classId);
  const closeDialog = () => {
    editor.setState({ unconfirmedMerge: null });
    focusStage();
  };
  const confirmMerge = () => {
    closeDialog();
    editor.trackEdits.submitMerge(merge.trackId, merge.otherId);
  };
  return (
    <Modal opened title="Merge tracks of two classes?" onClose={closeDialog} returnFocus={false}>
      <Text size="sm">
        All masks and boxes of {otherName} become part of {name}, with the class {className}.
      </Text>
      <Group justify="flex-end" gap="xs" mt="md">
        <Button variant="default" onClick={closeDialog} data-autofocus>
          Cancel
        </Button>
        <Button onClick={confirmMerge}>Merge as {className}</Button>
      </Group>
    </Modal>
  );
}
