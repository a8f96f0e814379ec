import { ActionIcon, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Trash2 } from "lucide-react";
import { refreshProject } from "../api/queries";
import { FormDialog } from "../ui/FormDialog";

interface DeleteButtonProps {
  projectId: number;
  /** The noun phrase for the deleted item, such as "this export". */
  subject: string;
  warning: string;
  onDelete: () => Promise<unknown>;
}

export function DeleteButton({ projectId, subject, warning, onDelete }: DeleteButtonProps) {
  const [isDialogOpen, { open: openDialog, close: closeDialog }] = useDisclosure();
  return (
    <>
      <ActionIcon variant="subtle" color="gray" aria-label={`Delete ${subject}`} onClick={openDialog}>
        <Trash2 size={16} />
      </ActionIcon>
      {isDialogOpen && (
        <FormDialog
          isDestructive
          title={`Delete ${subject}?`}
          submitLabel="Delete"
          onClose={closeDialog}
          onSubmit={() => onDelete().then(() => refreshProject(projectId))}
        >
          <Text size="sm">{warning}</Text>
        </FormDialog>
      )}
    </>
  );
}
