import { useWindowEvent } from "@mantine/hooks";
import { queryOptions, useMutation } from "@tanstack/react-query";
import { api, unwrapResponse } from "../../shared/api/client";
import { queryClient } from "../../shared/api/queries";
import { showError } from "../../shared/ui/notifications";

const fetchAudit = (audit_id: number) =>
  unwrapResponse(api.GET("/api/audits/{audit_id}", { params: { path: { audit_id } } }));

export type Audit = Awaited<ReturnType<typeof fetchAudit>>;
export type AuditSample = Audit["samples"][number];

export const getAuditQuery = (id: number) =>
  queryOptions({
    queryKey: ["audit", id],
    queryFn: () => fetchAudit(id),
    gcTime: 0,
    // Other reviewers may be rating the same audit.
    refetchInterval: 10_000,
  });

/**
 * Returns a function that rates a sample. It updates the cache optimistically, and sends the ratings in
 * order.
 */
export function useRateSample(audit_id: number): (sample: AuditSample, isBad: boolean) => void {
  const updateCachedAudit = (getChanges: (audit: Audit) => Partial<Audit>) =>
    queryClient.setQueryData(
      getAuditQuery(audit_id).queryKey,
      (audit) => audit && { ...audit, ...getChanges(audit) },
    );
  const setCachedRating = (position: number, isBad: boolean | null) =>
    updateCachedAudit(({ samples }) => ({
      samples: samples.map((sample) => (sample.position === position ? { ...sample, bad: isBad } : sample)),
    }));
  const { mutate, isPending } = useMutation({
    scope: { id: "audit" },
    mutationFn: ({
      sample: { position, bad: previousRating },
      isBad,
    }: {
      sample: AuditSample;
      isBad: boolean;
    }) =>
      unwrapResponse(
        api.PUT("/api/audits/{audit_id}/samples/{position}", {
          params: { path: { audit_id, position } },
          body: { bad: isBad, seen: previousRating },
        }),
      ),
    onSuccess: (summary, { sample, isBad }) => {
      updateCachedAudit(() => summary);
      setCachedRating(sample.position, isBad);
    },
    onError: (error, { sample }) => {
      showError(error);
      setCachedRating(sample.position, sample.bad);
      void queryClient.invalidateQueries(getAuditQuery(audit_id));
    },
  });
  useWindowEvent("beforeunload", (event) => isPending && event.preventDefault());
  return (sample, isBad) => {
    // A response that predates this rating would overwrite it in the cache.
    void queryClient.cancelQueries(getAuditQuery(audit_id));
    setCachedRating(sample.position, isBad);
    mutate({ sample, isBad });
  };
}
