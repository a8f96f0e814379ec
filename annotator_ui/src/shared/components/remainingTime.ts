import type { Job } from "../api/types";

const MIN_OBSERVATION_MILLISECONDS = 10_000;

const observations = new Map<number, { startTime: number; startProgress: number; latestProgress: number }>();

/**
 * Returns the job's remaining hours at the progress rate that this tab has observed, or null if that is
 * unknown. The observation restarts when `progress` decreases.
 */
export function estimateRemainingHours(
  { id, state, progress }: Pick<Job, "id" | "state" | "progress">,
  now = Date.now(),
) {
  const observation = observations.get(id);
  if (state !== "running" || progress === 0) {
    observations.delete(id);
  } else if (!observation || progress < observation.latestProgress) {
    observations.set(id, { startTime: now, startProgress: progress, latestProgress: progress });
  } else {
    observation.latestProgress = progress;
    if (now - observation.startTime >= MIN_OBSERVATION_MILLISECONDS && progress > observation.startProgress)
      return (
        ((now - observation.startTime) * (1 - progress)) / (progress - observation.startProgress) / 3_600_000
      );
  }
  return null;
}
