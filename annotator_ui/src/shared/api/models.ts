import { queryOptions } from "@tanstack/react-query";
import { api, getProjectParams, unwrapResponse } from "./client";
import { isJobActive } from "./jobs";
import type { Schemas } from "./types";

export type Model = Schemas["ModelView"];

export const getModelsQuery = (projectId: number) =>
  queryOptions({
    queryKey: ["project", projectId, "models"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/models", getProjectParams(projectId))),
  });

export const getPrelabelsQuery = (projectId: number) =>
  queryOptions({
    queryKey: ["project", projectId, "prelabels"],
    queryFn: () =>
      unwrapResponse(api.GET("/api/projects/{project_id}/prelabels", getProjectParams(projectId))),
  });

export const uploadModel = (project_id: number, file: File) =>
  unwrapResponse(
    api.POST("/api/projects/{project_id}/models", {
      params: { path: { project_id }, query: { file_name: file.name } },
      headers: { "Content-Type": "application/octet-stream" },
      body: "",
      bodySerializer: () => file,
    }),
  );

export const isTraining = (model: Model) => !!model.job && isJobActive(model.job);
