import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Schemas } from "../../shared/api/types";

export type Reference = Schemas["ReferenceView"];
export type Score = Schemas["ScoreView"];
export type TrackingError = Schemas["TrackingErrorView"];

/** Selects a score's tracking errors by kind and, optionally, by sequence and class. */
export interface TrackingErrorFilter {
  kind: TrackingError["kind"];
  sequence_name?: string;
  class_name?: string;
}

export const PAGE_SIZE = 50;

export const getReferencesQuery = (projectId: number) =>
  queryOptions({
    queryKey: ["project", projectId, "references"],
    queryFn: () =>
      unwrapResponse(api.GET("/api/projects/{project_id}/references", getProjectParams(projectId))),
  });

export const getScoresQuery = (projectId: number) =>
  queryOptions({
    queryKey: ["project", projectId, "scores"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/scores", getProjectParams(projectId))),
  });

export const getScoreQuery = (score_id: number) =>
  queryOptions({
    queryKey: ["score", score_id],
    queryFn: () => unwrapResponse(api.GET("/api/scores/{score_id}", { params: { path: { score_id } } })),
    staleTime: Infinity,
  });

export const getTrackingErrorsQuery = (score_id: number, filter: TrackingErrorFilter, offset: number) =>
  queryOptions({
    queryKey: ["score", score_id, "mistakes", filter, offset],
    queryFn: async () => {
      const params = { path: { score_id }, query: { ...filter, offset, limit: PAGE_SIZE } };
      return { offset, ...(await unwrapResponse(api.GET("/api/scores/{score_id}/mistakes", { params }))) };
    },
    staleTime: Infinity,
    placeholderData: keepPreviousData,
  });
