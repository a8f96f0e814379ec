import { Button, Card, Checkbox, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { Package } from "lucide-react";
import { outbox } from "../../outbox/appOutbox";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { getExportsQuery, getJobsQuery } from "../../shared/api/queries";
import type { Project } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { ActiveJobs, FailedJobs } from "../../shared/components/JobList";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { useJobs } from "../jobs/useJobs";
import { ExportCard } from "./ExportCard";
import {
  EXPORT_FORMATS,
  EXPORT_SCOPES,
  type ExportOptions,
  FORMATS_WITHOUT_IGNORE_REGIONS,
  IGNORED_FRAME_POLICIES,
} from "./formats";

export function ExportsTab({ project: { id } }: { project: Project }) {
  const exportsQuery = useQuery(getExportsQuery(id));
  const jobs = useJobs(id).filter(({ kind }) => kind === "export");
  const [options, setOptions] = useSetState<ExportOptions>({
    format: "kitti-mots",
    scope: "all",
    images: true,
    ignored_frames: "drop",
  });
  const exportMutation = useApiMutation(getJobsQuery(id).queryKey, async () => {
    await outbox.waitUntilDrained();
    return unwrapResponse(
      api.POST("/api/projects/{project_id}/exports", { ...getProjectParams(id), body: options }),
    );
  });
  return (
    <Section
      title="Exports"
      description="Each holds the project's labelled frames at one moment, without archived sequences, split into train and val."
    >
      <Card>
        <Stack gap="xs">
          <Group align="flex-end">
            <NativeSelect
              label="Format"
              data={Object.entries(EXPORT_FORMATS).map(([value, { name }]) => ({ value, label: name }))}
              value={options.format}
              onChange={({ target }) => setOptions({ format: target.value as ExportOptions["format"] })}
            />
            <NativeSelect
              label="Holds"
              data={Object.entries(EXPORT_SCOPES).map(([value, label]) => ({ value, label }))}
              value={options.scope}
              onChange={({ target }) => setOptions({ scope: target.value as ExportOptions["scope"] })}
            />
            <Checkbox
              label="With the images"
              mb={8}
              disabled={options.format === "mp4"}
              checked={options.images || options.format === "mp4"}
              onChange={({ target }) => setOptions({ images: target.checked })}
            />
            <Button
              ml="auto"
              leftSection={<Package size={15} />}
              loading={exportMutation.isPending}
              onClick={() => exportMutation.mutate()}
            >
              Export {EXPORT_FORMATS[options.format].name}
            </Button>
          </Group>
          <Text size="sm" c="dimmed">
            {EXPORT_FORMATS[options.format].description}
            {options.scope !== "all" &&
              " Other objects are kept from training, so that none is learnt as background."}
          </Text>
          {FORMATS_WITHOUT_IGNORE_REGIONS.includes(options.format) && (
            <NativeSelect
              label="Frames with ignore regions"
              description="This format's trainers cannot ignore a region, or an object that has no mask yet."
              maw={520}
              data={Object.entries(IGNORED_FRAME_POLICIES).map(([value, label]) => ({ value, label }))}
              value={options.ignored_frames}
              onChange={({ target }) =>
                setOptions({ ignored_frames: target.value as ExportOptions["ignored_frames"] })
              }
            />
          )}
          <ActiveJobs jobs={jobs} getSubject={() => undefined} />
          <FailedJobs jobs={jobs} />
        </Stack>
      </Card>
      {exportsQuery.data?.map((storedExport) => (
        <ExportCard key={storedExport.id} projectId={id} storedExport={storedExport} />
      )) ?? <QueryPlaceholder query={exportsQuery} subject="the exports" />}
    </Section>
  );
}
