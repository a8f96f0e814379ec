import { type QueryKey, useMutation } from "@tanstack/react-query";
import { showError } from "../ui/notifications";
import { queryClient } from "./queries";

/**
 * Returns a mutation that reports the errors of `sendRequest`, and invalidates `queryKey` when it settles.
 */
export function useApiMutation<Input = void, Output = unknown>(
  queryKey: QueryKey,
  sendRequest: (input: Input) => Promise<Output>,
) {
  return useMutation({
    mutationFn: sendRequest,
    onError: showError,
    onSettled: () => queryClient.invalidateQueries({ queryKey }),
  });
}
