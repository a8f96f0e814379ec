import { Button, Group, Modal, type ModalProps } from "@mantine/core";
import { Form, type FormProps } from "./Form";

interface FormDialogProps extends Omit<FormProps, "renderButtons"> {
  title: string;
  /** The label of the submit button. */
  submitLabel: string;
  isDestructive?: boolean;
  disabled?: boolean;
  size?: ModalProps["size"];
  onClose: () => void;
}

/**
 * Renders a form in a dialog, and calls `onClose` after a successful submission. Mount it only while it is
 * open.
 */
export function FormDialog({
  title,
  submitLabel,
  isDestructive,
  disabled,
  size,
  onClose,
  onSubmit,
  children,
}: FormDialogProps) {
  return (
    <Modal opened title={title} size={size} onClose={onClose}>
      <Form
        onSubmit={(fields) => onSubmit(fields).then(onClose)}
        renderButtons={(isSubmitting) => (
          <DialogButtons {...{ submitLabel, isDestructive, isSubmitting, disabled, onClose }} />
        )}
      >
        {children}
      </Form>
    </Modal>
  );
}

type DialogButtonsProps = Pick<FormDialogProps, "submitLabel" | "isDestructive" | "disabled" | "onClose"> & {
  isSubmitting: boolean;
};

/** Renders the cancel and submit buttons of a form in a dialog. */
export function DialogButtons({
  submitLabel,
  isDestructive,
  isSubmitting,
  disabled,
  onClose,
}: DialogButtonsProps) {
  return (
    <Group justify="flex-end" gap="xs">
      <Button variant="default" onClick={onClose}>
        Cancel
      </Button>
      <Button
        type="submit"
        color={isDestructive ? "red.8" : undefined}
        loading={isSubmitting}
        disabled={disabled}
      >
        {submitLabel}
      </Button>
    </Group>
  );
}
