import { ActionIcon, Anchor, Button, Group, Loader, Progress, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Clock, RotateCw, TriangleAlert, X } from "lucide-react";
import { useState } from "react";
import { cancelJob, isJobActive, retryJob } from "../api/jobs";
import { queryClient } from "../api/queries";
import type { Job } from "../api/types";
import { formatCount, formatDuration } from "../ui/format";
import { showError } from "../ui/notifications";
import { estimateRemainingHours } from "./remainingTime";

const JOB_TITLES: Record<Job["kind"], string> = {
  generate_track: "Making masks",
  follow: "Following",
  train_head: "Learning from all fixes",
  import: "Importing",
  export: "Exporting",
  score: "Scoring",
  prelabel: "Pre-labelling",
  link: "Linking detections",
  train_trackrcnn: "Training TrackR-CNN",
  train_tracker: "Training the tracker",
  segment: "Smart click",
};
export const MAX_LISTED_JOBS = 4;

export const formatJobTitle = (job: Job, subject?: string) =>
  [JOB_TITLES[job.kind], subject].filter(Boolean).join(": ");

function formatJobStatus(job: Job): string {
  const remainingHours = estimateRemainingHours(job);
  const parts = [
    job.status !== JOB_TITLES[job.kind] && job.status,
    job.progress > 0 && `${Math.floor(job.progress * 100)}%`,
    remainingHours !== null && remainingHours >= 1 / 60 && `about ${formatDuration(remainingHours)} left`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function useJobMutation(sendRequest: (job: Job) => Promise<Job>) {
  return useMutation({
    mutationFn: (jobs: readonly Job[]) => Promise.all(jobs.map(sendRequest)),
    onError: showError,
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["project"] }),
  });
}

/** Lists failed jobs grouped by error message. Each group is retried or dismissed as a whole. */
export function FailedJobs({ jobs }: { jobs: readonly Job[] }) {
  const [retryMutation, dismissMutation] = [useJobMutation(retryJob), useJobMutation(cancelJob)];
  const failedJobs = jobs.filter(({ state }) => state === "failed");
  return [...new Set(failedJobs.map(({ error }) => error))].slice(0, MAX_LISTED_JOBS).map((error) => {
    const group = failedJobs.filter((job) => job.error === error);
    return (
      <Group key={error} role="alert" wrap="nowrap" gap="sm" align="flex-start">
        <TriangleAlert size={18} color="var(--mantine-color-red-4)" />
        <Stack gap={0} flex={1} miw={0}>
          <Text size="sm" fw={600}>
            {JOB_TITLES[group[0].kind]} failed{group.length > 1 && ` (${formatCount(group.length, "job")})`}
          </Text>
          <Text size="xs" c="dark.1" style={{ overflowWrap: "anywhere" }}>
            {error}
          </Text>
        </Stack>
        <Button
          size="compact-sm"
          variant="default"
          leftSection={<RotateCw size={14} />}
          loading={retryMutation.isPending}
          onClick={() => retryMutation.mutate(group)}
        >
          Retry
        </Button>
        <ActionIcon
          variant="subtle"
          color="gray"
          aria-label="Dismiss"
          onClick={() => dismissMutation.mutate(group)}
        >
          <X size={16} />
        </ActionIcon>
      </Group>
    );
  });
}

export function ActiveJobs({
  jobs,
  getSubject,
}: {
  jobs: readonly Job[];
  getSubject: (job: Job) => string | undefined;
}) {
  const cancelMutation = useJobMutation(cancelJob);
  const [limit, setLimit] = useState(MAX_LISTED_JOBS);
  const activeJobs = jobs.filter(isJobActive);
  return (
    <>
      {activeJobs.slice(0, limit).map((job) => {
        const title = formatJobTitle(job, getSubject(job));
        return (
          <Group key={job.id} wrap="nowrap" gap="sm">
            {job.state === "running" ? <Loader size={16} /> : <Clock size={16} color="var(--muted)" />}
            <Stack gap={4} flex={1} miw={0}>
              <Group justify="space-between" wrap="nowrap" gap="xs">
                <Text size="sm" truncate>
                  {title}
                </Text>
                <Text size="xs" c="dimmed" truncate>
                  {formatJobStatus(job)}
                </Text>
              </Group>
              <Progress size={3} value={job.progress * 100} aria-label={title} />
            </Stack>
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={`Cancel: ${title}`}
              onClick={() => cancelMutation.mutate([job])}
            >
              <X size={16} />
            </ActionIcon>
          </Group>
        );
      })}
      {activeJobs.length > limit && (
        <Anchor component="button" size="xs" c="dimmed" ta="left" onClick={() => setLimit(limit + 20)}>
          and {activeJobs.length - limit} more
        </Anchor>
      )}
    </>
  );
}
