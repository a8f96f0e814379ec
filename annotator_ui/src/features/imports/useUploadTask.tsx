import { Alert, Button, Group, Progress, Stack, Text } from "@mantine/core";
import { delay } from "es-toolkit";
import { CirclePause, TriangleAlert } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { ApiError } from "../../shared/api/client";
import { cancelJob, fetchJob, isJobActive, retryJob } from "../../shared/api/jobs";
import { refreshProject } from "../../shared/api/queries";
import type { Job } from "../../shared/api/types";
import { type ImportSource, type LocalSource, uploadSource } from "./upload";

export interface TaskSteps {
  uploadFiles: (projectId: number, source: LocalSource | null) => Promise<ImportSource | null>;
  /** Resolves to the finished job. `startJob` is not called again for a job that is resumed. */
  runJob: (startJob: () => Promise<Job>) => Promise<Job>;
}

type TaskState =
  | { phase: "idle" }
  | { phase: "running"; status: string; progress: number }
  | { phase: "paused" }
  | { phase: "failed"; reason: string };

/**
 * Runs uploads followed by jobs, with one progress bar. The task can be canceled, and resumed where it
 * stopped.
 */
export function useUploadTask(failureTitle: string) {
  const [state, setState] = useState<TaskState>({ phase: "idle" });
  const taskRef = useRef<{
    abortController: AbortController;
    runSteps: (steps: TaskSteps) => Promise<void>;
    job?: Job;
  }>(null);
  // Unmounting aborts an upload. A job continues on the server.
  useEffect(() => () => taskRef.current?.abortController.abort(), []);

  async function runTask(runSteps: (steps: TaskSteps) => Promise<void>, resumedJob?: Job) {
    const task: NonNullable<typeof taskRef.current> = { abortController: new AbortController(), runSteps };
    const { signal } = task.abortController;
    taskRef.current = task;
    const reportProgress = (status: string, progress: number) =>
      signal.aborted || setState({ phase: "running", status, progress });
    reportProgress("Starting", 0);

    async function runJob(startJob: () => Promise<Job>) {
      let latestJob = (task.job = await (resumedJob ? retryJob(resumedJob).catch(startJob) : startJob()));
      resumedJob = undefined;
      for (let pollInterval = 100; isJobActive(latestJob); pollInterval = Math.min(1.5 * pollInterval, 700)) {
        reportProgress(latestJob.status, latestJob.progress);
        await delay(pollInterval, { signal });
        latestJob = await fetchJob(latestJob.id).catch((error: unknown) => {
          if (error instanceof ApiError && error.isRetryable) return latestJob;
          throw error;
        });
      }
      void refreshProject(latestJob.project_id);
      if (latestJob.state === "cancelled") task.abortController.abort();
      signal.throwIfAborted();
      task.job = undefined;
      if (latestJob.state === "done") return latestJob;
      await cancelJob(latestJob); // Dismiss it, because its error is displayed here.
      throw new Error(latestJob.error ?? "The job failed");
    }

    try {
      await runSteps({
        runJob,
        uploadFiles: async (id, source) => (source ? uploadSource(id, source, reportProgress, signal) : null),
      });
      // `runSteps` may have started another task, which then owns the state.
      if (taskRef.current === task) setState({ phase: "idle" });
    } catch (error) {
      setState(signal.aborted ? { phase: "paused" } : { phase: "failed", reason: (error as Error).message });
    }
  }

  async function cancelTask() {
    const { job, abortController } = taskRef.current!;
    // If the cancellation fails, the job has just ended, and polling continues to its result.
    if (!job || (await cancelJob(job).catch(() => null))) abortController.abort();
  }

  const resumeTask = () => void runTask(taskRef.current!.runSteps, taskRef.current!.job);

  const statusElement = (
    <>
      {state.phase === "running" && (
        <Group wrap="nowrap" role="status">
          <Stack gap={4} flex={1} miw={0}>
            <Text size="xs" c="dimmed" truncate>
              {state.status}
            </Text>
            <Progress value={100 * state.progress} aria-label="Progress" />
          </Stack>
          <Button variant="default" size="xs" onClick={() => void cancelTask()}>
            Stop
          </Button>
        </Group>
      )}
      {state.phase === "paused" && (
        <Alert variant="default" icon={<CirclePause size={18} />} title="Stopped" role="status">
          <Group justify="space-between" wrap="nowrap">
            The project is unchanged. What has been sent and read so far is kept for a week.
            <Button size="xs" flex="none" onClick={resumeTask}>
              Resume
            </Button>
          </Group>
        </Alert>
      )}
      {state.phase === "failed" && (
        <Alert
          color="red"
          icon={<TriangleAlert size={18} />}
          title={failureTitle}
          style={{ overflowWrap: "anywhere" }}
        >
          {state.reason}
        </Alert>
      )}
    </>
  );
  return {
    startTask: (runSteps: (steps: TaskSteps) => Promise<void>) => void runTask(runSteps),
    resetTask: () => setState({ phase: "idle" }),
    isRunning: state.phase === "running",
    statusElement,
  };
}
