import { QueryClient, queryOptions } from "@tanstack/react-query";
import { api, ApiError, getProjectParams, getSequenceParams, getTrackParams, unwrapResponse } from "./client";

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server often runs on localhost, where it is reachable even when the browser reports being offline.
    queries: {
      networkMode: "always",
      gcTime: 30_000,
      retry: (failureCount, error) => failureCount < 2 && error instanceof ApiError && error.isRetryable,
    },
    mutations: { networkMode: "always" },
  },
});

export const refreshProject = (projectId: number) =>
  queryClient.invalidateQueries({ queryKey: ["project", projectId] });

export const projectsQuery = queryOptions({
  queryKey: ["projects"],
  queryFn: () => unwrapResponse(api.GET("/api/projects")),
});

export const getProjectQuery = (project_id: number) =>
  queryOptions({
    queryKey: ["project", project_id, "status"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}", getProjectParams(project_id))),
  });

export const getMembersQuery = (project_id: number) =>
  queryOptions({
    queryKey: ["project", project_id, "members"],
    queryFn: () =>
      unwrapResponse(api.GET("/api/projects/{project_id}/members", getProjectParams(project_id))),
  });

export const getJobsQuery = (project_id: number) =>
  queryOptions({
    queryKey: ["project", project_id, "jobs"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/jobs", getProjectParams(project_id))),
  });

export const getExportsQuery = (project_id: number) =>
  queryOptions({
    queryKey: ["project", project_id, "exports"],
    queryFn: () =>
      unwrapResponse(api.GET("/api/projects/{project_id}/exports", getProjectParams(project_id))),
  });

export const getSequenceQuery = (sequence_id: number) =>
  queryOptions({
    queryKey: ["sequence", sequence_id],
    queryFn: () => unwrapResponse(api.GET("/api/sequences/{sequence_id}", getSequenceParams(sequence_id))),
    // The editor's event stream keeps the data current after the first fetch.
    staleTime: Infinity,
    gcTime: 0,
  });

export const getTimelineQuery = (track_id: number) =>
  queryOptions({
    queryKey: ["track", track_id, "timeline"],
    queryFn: () => unwrapResponse(api.GET("/api/tracks/{track_id}/timeline", getTrackParams(track_id))),
    enabled: track_id > 0,
  });

export const getRecommendationQuery = (sequence_id: number, track_id: number) =>
  queryOptions({
    queryKey: ["track", track_id, "advice"],
    queryFn: async () => {
      const params = { path: { sequence_id }, query: { track_id } };
      const recommendations = await unwrapResponse(
        api.GET("/api/sequences/{sequence_id}/advice", { params }),
      );
      return recommendations.find((recommendation) => recommendation.track_id === track_id) ?? null;
    },
    enabled: track_id > 0,
  });

export type SheetPageRequest = {
  order: "time" | "doubt";
  offset?: number;
  limit?: number;
  frames?: number[];
};

export const fetchSheet = (track_id: number, query: SheetPageRequest) =>
  unwrapResponse(api.GET("/api/tracks/{track_id}/sheet", { params: { path: { track_id }, query } }));

export const getSheetQuery = (track_id: number, page: SheetPageRequest) =>
  queryOptions({ queryKey: ["track", track_id, "sheet", page], queryFn: () => fetchSheet(track_id, page) });

// The next two queries cover all tracks of a sequence. Their keys start with "track", so they are invalidated
// with them.
export const getReviewCountsQuery = (sequence_id: number) =>
  queryOptions({
    queryKey: ["track", "counts", sequence_id],
    queryFn: () =>
      unwrapResponse(api.GET("/api/sequences/{sequence_id}/status", getSequenceParams(sequence_id))),
  });

export const getCommentsQuery = (sequence_id: number) =>
  queryOptions({
    queryKey: ["track", "comments", sequence_id],
    queryFn: () =>
      unwrapResponse(api.GET("/api/sequences/{sequence_id}/comments", getSequenceParams(sequence_id))),
  });

export const getHistoryQuery = (track_id: number, frame: number) =>
  queryOptions({
    queryKey: ["track", track_id, "history", frame],
    queryFn: () =>
      unwrapResponse(
        api.GET("/api/tracks/{track_id}/frames/{frame}/history", { params: { path: { track_id, frame } } }),
      ),
    gcTime: 0,
  });
