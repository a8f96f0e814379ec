import { delay } from "es-toolkit";
import { api, unwrapResponse } from "./client";
import type { Job } from "./types";

const getJobParams = ({ id }: { id: number }) => ({ params: { path: { job_id: id } } });

export const isJobActive = (job: Job) => job.state === "running" || job.state === "queued";
export const isJobUnresolved = (job: Job) => isJobActive(job) || job.state === "failed";
export const fetchJob = (id: number) => unwrapResponse(api.GET("/api/jobs/{job_id}", getJobParams({ id })));
export const cancelJob = (job: Job) =>
  unwrapResponse(api.POST("/api/jobs/{job_id}/cancel", getJobParams(job)));
export const retryJob = (job: Job) => unwrapResponse(api.POST("/api/jobs/{job_id}/retry", getJobParams(job)));

/** Polls `job` until it ends, and returns its final state. */
export async function waitForJob(job: Job): Promise<Job> {
  while (isJobActive(job)) {
    await delay(500);
    job = await fetchJob(job.id);
  }
  return job;
}
