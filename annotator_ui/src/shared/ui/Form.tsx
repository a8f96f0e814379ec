import { Alert, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { capitalizeText } from "./format";

export interface FormProps {
  /**
   * Receives the value of each named field and of the submit button. If it rejects, the form displays the
   * error.
   */
  onSubmit: (fields: Record<string, string>) => Promise<unknown>;
  renderButtons: (isSubmitting: boolean) => ReactNode;
  children?: ReactNode;
}

export function Form({ onSubmit, renderButtons, children }: FormProps) {
  // The mutation is not cached, because the fields may contain a password.
  const { mutate, isPending, error } = useMutation({ mutationFn: onSubmit, gcTime: 0 });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending)
          mutate(
            Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter)) as Record<
              string,
              string
            >,
          );
      }}
    >
      <Stack>
        {children}
        {error && (
          <Alert color="red" py="xs">
            {capitalizeText(error.message)}
          </Alert>
        )}
        {renderButtons(isPending)}
      </Stack>
    </form>
  );
}
