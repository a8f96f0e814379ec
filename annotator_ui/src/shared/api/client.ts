import createClient from "openapi-fetch";
import type { paths } from "./schema";

export const api = createClient<paths>();

export class ApiError extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 if the server could not be reached. */
    readonly status: number,
    /** For a rejected edit, this maps the index of each conflicting operation to the reason. */
    readonly conflicts?: Record<number, string>,
  ) {
    super(message);
  }

  /** Returns true if the same request can succeed later. */
  get isRetryable(): boolean {
    return this.status === 0 || this.status >= 500 || [401, 408, 429].includes(this.status);
  }
}

/**
 * Returns the body of a successful response. Otherwise it throws an `ApiError` with the server's `detail`.
 */
export async function unwrapResponse<T>(
  request: Promise<{
    data?: T;
    error?: { detail?: unknown; conflicts?: ApiError["conflicts"] };
    response: Response;
  }>,
) {
  const { data, error, response } = await request.catch(() => {
    throw new ApiError("The server cannot be reached", 0);
  });
  if (response.ok) return data as T;
  const detail =
    typeof error?.detail === "string" ? error.detail : `The server answered with status ${response.status}`;
  throw new ApiError(detail, response.status, error?.conflicts);
}

export const getProjectParams = (project_id: number) => ({ params: { path: { project_id } } });
export const getSequenceParams = (sequence_id: number) => ({ params: { path: { sequence_id } } });
export const getTrackParams = (track_id: number) => ({ params: { path: { track_id } } });

export const getFrameUrl = (sequenceId: number, frame: number) =>
  `/api/sequences/${sequenceId}/frames/${frame}`;
