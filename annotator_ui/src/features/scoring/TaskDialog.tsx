import { Button, Group, Modal, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { type TaskSteps, useUploadTask } from "../imports/useUploadTask";

interface TaskDialogProps {
  title: string;
  submitLabel: string;
  disabled: boolean;
  runSteps: (steps: TaskSteps) => Promise<void>;
  onClose: () => void;
  children: ReactNode;
}

/** Renders a dialog whose form runs an upload task with `runSteps` on submission. */
export function TaskDialog({ title, submitLabel, disabled, runSteps, onClose, children }: TaskDialogProps) {
  const task = useUploadTask("That did not work");
  return (
    <Modal opened title={title} size={660} closeOnClickOutside={!task.isRunning} onClose={onClose}>
      <Stack
        component="form"
        onSubmit={(event) => {
          event.preventDefault();
          task.startTask(runSteps);
        }}
      >
        <Stack gap="sm" inert={task.isRunning}>
          {children}
        </Stack>
        {task.statusElement}
        <Group justify="flex-end">
          <Button type="submit" loading={task.isRunning} disabled={disabled}>
            {submitLabel}
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
