import { Badge, Card, Group, Stack, Text } from "@mantine/core";
import { FileArchive } from "lucide-react";
import { api, unwrapResponse } from "../../shared/api/client";
import type { Schemas } from "../../shared/api/types";
import { DeleteButton } from "../../shared/components/DeleteButton";
import { DownloadButton } from "../../shared/ui/DownloadButton";
import { formatBytes, formatCount, formatDateTime } from "../../shared/ui/format";
import { EXPORT_FORMATS, EXPORT_SCOPES, type ExportOptions } from "./formats";

export function ExportCard({
  projectId,
  storedExport,
}: {
  projectId: number;
  storedExport: Schemas["ExportView"];
}) {
  const { format, scope } = storedExport.options as ExportOptions;
  const report = storedExport.report as Required<Schemas["ExportReport"]>;
  const isBoxFormat = format === "mot" || format === "kitti-tracking";
  const countTexts = [
    formatCount(report.sequences, "sequence") +
      (report.val_sequences > 0 ? ` (${report.val_sequences} val)` : ""),
    formatCount(report.frames, "frame"),
    formatCount(report.tracks, "track"),
    isBoxFormat ? formatCount(report.boxes, "box", "boxes") : formatCount(report.masks, "mask"),
    !isBoxFormat && report.unreviewed > 0 && `${report.unreviewed.toLocaleString("en")} unreviewed`,
    report.withheld > 0 && `${report.withheld.toLocaleString("en")} kept from training`,
  ];
  const unsupportedTexts = Object.entries(report.not_held).map(
    ([feature, count]) => `${count.toLocaleString("en")} ${feature}`,
  );
  const notes = [
    ...report.notes,
    ...(unsupportedTexts.length > 0 ? [`The format could not hold: ${unsupportedTexts.join("; ")}.`] : []),
  ];
  return (
    <Card py="sm">
      <Group wrap="nowrap">
        <FileArchive size={20} color="var(--muted)" style={{ flex: "none" }} />
        <Stack gap={2} flex={1} miw={0}>
          <Group gap="xs">
            <Text size="sm" fw={600}>
              {EXPORT_FORMATS[format].name}
            </Text>
            {scope !== "all" && (
              <Badge variant="light" tt="none" fw={500}>
                {EXPORT_SCOPES[scope]}
              </Badge>
            )}
            <Text size="sm" c="dimmed">
              {formatDateTime(storedExport.created_at)} · {formatBytes(storedExport.size)}
            </Text>
          </Group>
          <Text size="sm">{countTexts.filter(Boolean).join(" · ")}</Text>
          {notes.length > 0 && (
            <Text size="xs" c="dimmed">
              {notes.join(" ")}
            </Text>
          )}
        </Stack>
        <DownloadButton href={`/api/exports/${storedExport.id}/download`} />
        <DeleteButton
          projectId={projectId}
          subject="this export"
          warning="The project may have changed since, so the same export cannot be made again."
          onDelete={() =>
            unwrapResponse(
              api.DELETE("/api/exports/{export_id}", { params: { path: { export_id: storedExport.id } } }),
            )
          }
        />
      </Group>
    </Card>
  );
}
