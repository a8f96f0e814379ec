import { Button, Card, Group, Text, Title } from "@mantine/core";
import { Download } from "lucide-react";
import type { ReactNode } from "react";
import type { paths } from "../../shared/api/schema";

type TableName =
  paths["/api/projects/{project_id}/dashboard/{table}.csv"]["get"]["parameters"]["path"]["table"];

interface DashboardPanelProps {
  title: string;
  description?: ReactNode;
  csv?: [projectId: number, table: TableName];
  children: ReactNode;
}

export function DashboardPanel({ title, description, csv, children }: DashboardPanelProps) {
  return (
    <Card p={0} component="section" aria-label={title}>
      <Group p="md" pb="xs" justify="space-between" align="flex-start" wrap="nowrap">
        <div>
          <Title order={2} size="h6">
            {title}
          </Title>
          <Text component="div" size="xs" c="dimmed">
            {description}
          </Text>
        </div>
        {csv && (
          <Button
            component="a"
            href={`/api/projects/${csv[0]}/dashboard/${csv[1]}.csv`}
            download
            size="compact-xs"
            variant="subtle"
            color="gray"
            flex="none"
            leftSection={<Download size={13} />}
            aria-label={`Download as CSV: ${title}`}
          >
            CSV
          </Button>
        )}
      </Group>
      {children}
    </Card>
  );
}
