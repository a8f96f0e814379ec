import { Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { FormDialog } from "../../shared/ui/FormDialog";

interface DeleteDialogProps {
  name: string;
  /** A description of the data that is deleted with the named item. */
  contents: string;
  onDelete: (confirmationText: string) => Promise<unknown>;
  onClose: () => void;
}

export function DeleteDialog({ name, contents, onDelete, onClose }: DeleteDialogProps) {
  const [inputText, setInputText] = useState("");
  return (
    <FormDialog
      title={`Delete ${name}?`}
      submitLabel="Delete for good"
      isDestructive
      disabled={inputText.trim() !== name}
      onSubmit={() => onDelete(inputText.trim())}
      onClose={onClose}
    >
      <Text size="sm">This deletes {contents}. It cannot be undone. Archiving would keep it all.</Text>
      <TextInput
        label={`Type “${name}” to confirm`}
        autoComplete="off"
        data-autofocus
        value={inputText}
        onChange={({ target }) => setInputText(target.value)}
      />
    </FormDialog>
  );
}
