import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { isJobActive } from "../../shared/api/jobs";
import { getJobsQuery, queryClient } from "../../shared/api/queries";
import type { Job } from "../../shared/api/types";

const NO_JOBS: readonly Job[] = [];

/** Returns the project's active and failed jobs, which `useJobPolling` keeps current. */
export const useJobs = (projectId: number) => useQuery(getJobsQuery(projectId)).data ?? NO_JOBS;

/** Polls the project's jobs, and invalidates the project's queries whenever a job changes state. */
export function useJobPolling(projectId: number, isEnabled: boolean): void {
  const { data: jobs } = useQuery({
    ...getJobsQuery(projectId),
    enabled: isEnabled,
    refetchInterval: ({ state }) => (state.data?.some(isJobActive) ? 700 : 4000),
  });
  const states = jobs?.map(({ id, state }) => `${id} ${state}`).join();
  const previousStatesRef = useRef(states);
  useEffect(() => {
    if (previousStatesRef.current !== undefined && previousStatesRef.current !== states)
      void queryClient.invalidateQueries({ queryKey: ["project", projectId] }, { cancelRefetch: false });
    previousStatesRef.current = states;
  }, [projectId, states]);
}
