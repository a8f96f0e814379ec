import { Alert, Badge, Box, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Cpu } from "lucide-react";
import { api, unwrapResponse } from "../../shared/api/client";
import { isJobUnresolved } from "../../shared/api/jobs";
import type { Project, Schemas } from "../../shared/api/types";
import { formatDateTime } from "../../shared/ui/format";
import { ProjectJobs } from "../jobs/ProjectJobs";
import { useJobs } from "../jobs/useJobs";
import { DashboardPanel } from "./DashboardPanel";

type QueueName = Schemas["WorkerView"]["lanes"][number];

const QUEUE_LABELS: Record<QueueName, string> = {
  interactive: "smart clicks",
  regenerate: "making masks",
  files: "imports and exports",
  long: "training",
};

export function WorkerStatus({ project }: { project: Project }) {
  const jobs = useJobs(project.id);
  const { data: workers } = useQuery({
    queryKey: ["workers"],
    queryFn: () => unwrapResponse(api.GET("/api/workers")),
    refetchInterval: 5000,
  });
  const unservedQueues = (Object.keys(QUEUE_LABELS) as QueueName[]).filter((queue) =>
    workers?.every(({ lanes: queues }) => !queues.includes(queue)),
  );
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }}>
      <DashboardPanel title="Workers" description="They serve every project">
        <Stack p="md" pt={4} gap="sm">
          {workers?.map(({ name, lanes: queues, started_at }) => (
            <Group key={name} wrap="nowrap" gap="sm" align="flex-start">
              <Cpu size={18} color="var(--mantine-color-green-4)" />
              <Stack gap={4} miw={0}>
                <Text size="sm" truncate>
                  {name}{" "}
                  <Text span size="xs" c="dimmed">
                    since {formatDateTime(started_at)}
                  </Text>
                </Text>
                <Group gap={4}>
                  {queues.map((queue) => (
                    <Badge key={queue} variant="default" size="sm" tt="none" fw={500}>
                      {QUEUE_LABELS[queue]}
                    </Badge>
                  ))}
                </Group>
              </Stack>
            </Group>
          ))}
          {unservedQueues.length > 0 && (
            <Alert color="yellow" py="xs" role="status">
              {workers!.length === 0
                ? "No worker is running"
                : `No worker takes ${unservedQueues.map((queue) => QUEUE_LABELS[queue]).join(", ")}`}
              . Jobs wait until one does.
            </Alert>
          )}
        </Stack>
      </DashboardPanel>
      <DashboardPanel
        title="Jobs"
        description={
          jobs.some(isJobUnresolved) ? "Failed, running and waiting" : "Nothing is running or waiting"
        }
      >
        <Box p="md" pt={4}>
          <ProjectJobs project={project} jobs={jobs} includeFinished />
        </Box>
      </DashboardPanel>
    </SimpleGrid>
  );
}
