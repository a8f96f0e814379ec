import { Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { Link, useLocation } from "wouter";
import { PrelabelButton } from "../../shared/components/PrelabelButton";
import { getProjectPath, getSequencePath } from "../../shared/routes";
import { formatCount } from "../../shared/ui/format";
import { ImportPreview, type ImportReport, NoteList } from "./ImportPreview";

export function ImportSummary({ report }: { report: ImportReport }) {
  const {
    frames,
    tracks,
    boxes = 0,
    masks = 0,
    ignore_regions,
    detections,
    labeled_frames,
    skipped: skippedCounts = {},
    dropped_attributes: droppedAttributeCounts = {},
    notes = [],
    sequence_count = 1,
  } = report;
  const [, navigate] = useLocation();
  const projectId = report.project_id!;
  const hasNoLabels = !tracks && !detections;
  const counts = {
    frames,
    tracks,
    boxes,
    masks,
    "ignore regions": ignore_regions,
    ...(detections && { detections }),
  };
  return (
    <Stack>
      <div>
        <Title size="h2" className="truncate">
          Imported {sequence_count > 1 ? formatCount(sequence_count, "sequence") : report.sequence}
        </Title>
        <Text c="dimmed" size="sm">
          {boxes > masks && "Masks are being made for the boxes. You can start before they are done."}
          {hasNoLabels &&
            "It has no objects yet. Let a model find, outline and track them, or draw them yourself."}
          {!tracks && !!detections && "Its detections have no tracks yet."}
        </Text>
      </div>
      {!hasNoLabels && (
        <Group grow gap="xs">
          {Object.entries(counts).map(([name, count = 0]) => (
            <Paper key={name} withBorder p="sm">
              <Text size="xl" fw={650}>
                {count.toLocaleString("en")}
              </Text>
              <Text size="xs" c="dimmed">
                {name}
              </Text>
            </Paper>
          ))}
        </Group>
      )}
      <ImportPreview report={report} />
      <NoteList
        title="Left out, and notes"
        notes={[
          ...Object.entries(skippedCounts).map(
            ([reason, labelCount]) => `${reason}: ${formatCount(labelCount, "label")}`,
          ),
          ...Object.entries(droppedAttributeCounts).map(
            ([name, valueCount]) => `The attribute ${name} is not kept: ${formatCount(valueCount, "value")}`,
          ),
          ...(labeled_frames && frames && labeled_frames < frames
            ? [`The labels cover ${labeled_frames.toLocaleString("en")} of ${formatCount(frames, "frame")}`]
            : []),
          ...notes,
        ]}
      />
      <Group justify="flex-end">
        <Button component={Link} href={getProjectPath(projectId)} variant="default">
          Go to the project
        </Button>
        <Button
          component={Link}
          href={getSequencePath(report.sequence_id!)}
          variant={tracks ? "filled" : "default"}
        >
          Open in the editor
        </Button>
        {hasNoLabels && (
          <PrelabelButton
            projectId={projectId}
            sequence={sequence_count === 1 ? (report.sequence ?? undefined) : undefined}
            onStarted={() => navigate(getProjectPath(projectId))}
          />
        )}
        {!!detections && (
          <Button component={Link} href={getProjectPath(projectId, "models")}>
            Link the detections
          </Button>
        )}
      </Group>
    </Stack>
  );
}
