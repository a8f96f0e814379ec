import { Group, Stack, Text } from "@mantine/core";
import { Ban, Check } from "lucide-react";
import { isJobUnresolved } from "../../shared/api/jobs";
import type { Job, Project } from "../../shared/api/types";
import { ActiveJobs, FailedJobs, formatJobTitle, MAX_LISTED_JOBS } from "../../shared/components/JobList";
import { formatDateTime } from "../../shared/ui/format";

interface ProjectJobsProps {
  project: Project;
  jobs: readonly Job[];
  includeFinished?: boolean;
}

export function ProjectJobs({ project, jobs, includeFinished }: ProjectJobsProps) {
  const getSubject = (job: Job) => project.sequences.find(({ id }) => id === job.sequence_id)?.name;
  const finishedJobs = includeFinished
    ? jobs.filter((job) => !isJobUnresolved(job)).slice(0, MAX_LISTED_JOBS)
    : [];
  return (
    <Stack gap="sm">
      <FailedJobs jobs={jobs} />
      <ActiveJobs jobs={jobs} getSubject={getSubject} />
      {finishedJobs.map((job) => (
        <Group key={job.id} wrap="nowrap" gap="sm" c="dimmed">
          {job.state === "done" ? <Check size={16} /> : <Ban size={16} />}
          <Text size="sm" flex={1} truncate>
            {formatJobTitle(job, getSubject(job))}
          </Text>
          <Text size="xs">
            {job.state === "done" ? "Done" : "Cancelled"} {formatDateTime(job.finished_at ?? job.created_at)}
          </Text>
        </Group>
      ))}
    </Stack>
  );
}
