import { delay } from "es-toolkit";
import { api, ApiError, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Schemas } from "../../shared/api/types";
import { formatBytes } from "../../shared/ui/format";

/** The user's selection: local files, or a path on the server. */
export type LocalSource = readonly File[] | string;
export type ImportSource = Schemas["UploadSource"] | Schemas["ServerPathSource"];

const PARALLEL_CHUNKS = 3;
const MAX_RETRY_DELAY_MILLISECONDS = 10_000;

/** Returns the path of `file` relative to the selected or dropped directory's parent. */
export const getRelativePath = (file: File & { path?: string }) =>
  (file.webkitRelativePath || file.path || file.name).replace(/^\.?\//, "");

export function getSourceName(source: LocalSource): string {
  const path = typeof source === "string" ? source.split("/").findLast(Boolean) : getRelativePath(source[0]);
  return (path ?? "").split("/")[0].replace(/\.\w{2,4}$/, "");
}

export const getTotalBytes = (files: readonly File[]) => files.reduce((sum, { size }) => sum + size, 0);

/**
 * Uploads the chunks of `source` that the server lacks, so selecting the same files again resumes an upload
 * in any tab. Retryable errors are retried with exponential backoff.
 */
export async function uploadSource(
  projectId: number,
  source: LocalSource,
  reportProgress: (status: string, fraction: number) => void,
  signal: AbortSignal,
): Promise<ImportSource> {
  if (typeof source === "string") return { path: source };
  const files = source.toSorted((a, b) => (getRelativePath(a) < getRelativePath(b) ? -1 : 1));
  const manifest = files.map((file) => ({
    path: getRelativePath(file),
    size: file.size,
    modified: file.lastModified,
  }));
  const {
    id,
    chunk_bytes,
    missing: missingChunks,
  } = await unwrapResponse(
    api.POST("/api/projects/{project_id}/uploads", {
      ...getProjectParams(projectId),
      body: { files: manifest },
    }),
  );
  const concatenatedFiles = new Blob(files);
  const getChunk = (chunkIndex: number) =>
    concatenatedFiles.slice(chunkIndex * chunk_bytes, (chunkIndex + 1) * chunk_bytes);
  let sentBytes =
    concatenatedFiles.size - missingChunks.reduce((sum, chunkIndex) => sum + getChunk(chunkIndex).size, 0);
  const reportStatus = (
    status = `Uploading: ${formatBytes(sentBytes)} of ${formatBytes(concatenatedFiles.size)}`,
  ) => reportProgress(status, sentBytes / Math.max(concatenatedFiles.size, 1));

  async function sendChunk(chunkIndex: number) {
    const data = await getChunk(chunkIndex)
      .arrayBuffer()
      .catch(() => {
        throw new Error("A file has been changed or moved since it was chosen. Choose it again.");
      });
    const request = {
      params: { path: { upload_id: id, number: chunkIndex } },
      headers: { "Content-Type": "application/octet-stream" },
      body: "",
      bodySerializer: () => data,
      signal,
    };
    for (let retryDelay = 500; ; retryDelay = Math.min(2 * retryDelay, MAX_RETRY_DELAY_MILLISECONDS)) {
      try {
        await unwrapResponse(api.PUT("/api/uploads/{upload_id}/chunks/{number}", request));
        sentBytes += data.byteLength;
        return reportStatus();
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof ApiError && error.isRetryable) || error.status === 507) throw error;
        reportStatus(`${error.message}. The upload goes on as soon as it can.`);
        await delay(retryDelay, { signal });
      }
    }
  }

  async function sendRemainingChunks() {
    try {
      for (
        let chunkIndex = missingChunks.shift();
        chunkIndex !== undefined;
        chunkIndex = missingChunks.shift()
      )
        await sendChunk(chunkIndex);
    } finally {
      missingChunks.length = 0;
    }
  }

  reportStatus();
  await Promise.all(Array.from({ length: PARALLEL_CHUNKS }, sendRemainingChunks));
  return { upload: id };
}
