import { Alert, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Project } from "../../shared/api/types";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { DashboardCharts } from "./DashboardCharts";
import { DashboardTables } from "./DashboardTables";
import { SummaryCards } from "./SummaryCards";
import { WorkerStatus } from "./WorkerStatus";

export function DashboardTab({ project }: { project: Project }) {
  const { id } = project;
  const query = useQuery({
    queryKey: ["dashboard", id],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/dashboard", getProjectParams(id))),
    refetchInterval: 3000,
  });
  const { data: dashboard, error, dataUpdatedAt } = query;
  if (!dashboard) return <QueryPlaceholder query={query} subject="the dashboard" />;
  return (
    <Stack>
      {error && (
        <Alert color="yellow" py="xs">
          {error.message}. These figures are from {new Date(dataUpdatedAt).toLocaleTimeString()}.
        </Alert>
      )}
      <SummaryCards projectId={id} dashboard={dashboard} />
      <DashboardCharts projectId={id} hours={dashboard.hours} rounds={dashboard.rounds} />
      <DashboardTables projectId={id} dashboard={dashboard} />
      <WorkerStatus project={project} />
    </Stack>
  );
}
