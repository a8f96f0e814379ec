import { Anchor, Box, Group, Progress, Text, Tooltip } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Schemas, TrackState } from "../../shared/api/types";
import { getReviewedPercent, ReviewBar } from "../../shared/components/ReviewProgress";
import { TRACK_STATES } from "../../shared/components/TrackStateBadge";
import { getSequencePath } from "../../shared/routes";
import { type Column, DataTable } from "../../shared/ui/DataTable";
import { formatDuration, formatPercent } from "../../shared/ui/format";
import { UserLabel } from "../../shared/ui/UserLabel";
import { DashboardPanel } from "./DashboardPanel";

type DashboardCounts = Schemas["AnnotationCounts"];
type DashboardTablesProps = { projectId: number; dashboard: Schemas["Dashboard"] };

function createNumericColumn<Field extends string>(
  title: string,
  field: Field,
  formatValue?: (value: number) => string,
): Column<Record<Field, number | null>> {
  const renderCell =
    formatValue &&
    ((row: Record<Field, number | null>) => (row[field] === null ? "–" : formatValue(row[field])));
  return { title, getValue: (row) => row[field], renderCell, isNumeric: true };
}

const LabeledBar = ({ text, children }: { text: string; children: ReactNode }) => (
  <Group gap="sm" wrap="nowrap">
    <div style={{ flex: 1 }}>{children}</div>
    <Text size="sm" miw={56} flex="none">
      {text}
    </Text>
  </Group>
);

function TrackStateBar({ states, tracks }: DashboardCounts) {
  const segments = (Object.keys(TRACK_STATES) as TrackState[])
    .toReversed()
    .map((state) => ({ ...TRACK_STATES[state], state, trackCount: states[state] ?? 0 }))
    .filter(({ trackCount }) => trackCount > 0);
  return (
    <Tooltip
      label={segments.map(({ name, trackCount }) => `${name}: ${trackCount}`).join(" · ")}
      disabled={tracks === 0}
    >
      <Progress.Root size={6} bg="dark.4">
        {segments.map(
          ({ state, name, color, trackCount }) =>
            state !== "to_do" && (
              <Progress.Section
                key={state}
                aria-label={name}
                value={(100 * trackCount) / tracks}
                color={`${color}.4`}
              />
            ),
        )}
      </Progress.Root>
    </Tooltip>
  );
}

const TrackStateLegend = () => (
  <Group gap="sm" mt={2}>
    Tracks:
    {Object.values(TRACK_STATES)
      .toReversed()
      .slice(0, -1)
      .map(({ name, color }) => (
        <Group key={name} gap={5}>
          <Box className="swatch" bg={`${color}.4`} /> {name}
        </Group>
      ))}
  </Group>
);

const PROGRESS_COLUMNS: Column<DashboardCounts>[] = [
  {
    title: "Masks reviewed",
    getValue: getReviewedPercent,
    renderCell: (row) => (
      <LabeledBar text={`${getReviewedPercent(row)}%`}>
        <ReviewBar counts={row} />
      </LabeledBar>
    ),
    width: "24%",
  },
  {
    title: "Tracks approved",
    getValue: ({ states, tracks }) => (states.approved ?? 0) / (tracks || 1),
    renderCell: (row) => (
      <LabeledBar text={`${row.states.approved ?? 0} of ${row.tracks}`}>
        <TrackStateBar {...row} />
      </LabeledBar>
    ),
    width: "24%",
  },
  { ...createNumericColumn("Manual", "manual"), width: "10%" },
  { ...createNumericColumn("Accepted", "approved"), width: "10%" },
  {
    title: "Left",
    getValue: ({ unreviewed: unreviewedCount, missing: missingCount }) => unreviewedCount + missingCount,
    isNumeric: true,
    width: "10%",
  },
];

export function DashboardTables({
  projectId,
  dashboard: { sequences, classes, people: members, data_set },
}: DashboardTablesProps) {
  return (
    <>
      <DashboardPanel title="By sequence" description={<TrackStateLegend />} csv={[projectId, "sequences"]}>
        <DataTable
          label="By sequence"
          rows={sequences}
          getRowKey={({ id }) => id}
          columns={[
            {
              title: "Sequence",
              getValue: ({ name }) => name,
              renderCell: ({ id, name }) => (
                <Anchor component={Link} href={getSequencePath(id)} inherit c="inherit">
                  {name}
                </Anchor>
              ),
            },
            ...PROGRESS_COLUMNS,
          ]}
        />
      </DashboardPanel>
      <DashboardPanel title="By class" csv={[projectId, "classes"]}>
        <DataTable
          label="By class"
          rows={classes}
          getRowKey={({ id }) => id}
          columns={[{ title: "Class", getValue: ({ name }) => name }, ...PROGRESS_COLUMNS]}
        />
      </DashboardPanel>
      <DashboardPanel title="By person" csv={[projectId, "people"]}>
        <DataTable
          label="By person"
          rows={members}
          getRowKey={({ id }) => id}
          columns={[
            {
              title: "Person",
              getValue: ({ name }) => name,
              renderCell: ({ name, role }) => (
                <UserLabel name={name} note={role === "annotator" ? undefined : (role ?? "has left")} />
              ),
            },
            {
              title: "Assigned tracks handed in",
              getValue: (row) => row.assigned_done / (row.assigned_tracks || 1),
              renderCell: ({ assigned_done: submittedCount, assigned_tracks: assignedCount }) =>
                assignedCount === 0 ? (
                  "–"
                ) : (
                  <LabeledBar text={`${submittedCount} of ${assignedCount}`}>
                    <Progress
                      size={6}
                      bg="dark.4"
                      color="violet.4"
                      value={(100 * submittedCount) / assignedCount}
                      aria-label="Handed in"
                    />
                  </LabeledBar>
                ),
              width: "24%",
            },
            createNumericColumn("Fixes", "fixes"),
            createNumericColumn("Accepted", "accepted"),
            createNumericColumn("Active time", "active_hours", formatDuration),
            createNumericColumn("Fixes per hour", "fixes_per_hour", (throughput) => throughput.toFixed(0)),
            createNumericColumn("Rejection rate", "rejection_rate", formatPercent),
          ]}
        />
      </DashboardPanel>
      <DashboardPanel
        title="Data set"
        description="The table of the MOTS paper, by split and class"
        csv={[projectId, "data_set"]}
      >
        <DataTable
          label="Data set"
          rows={data_set}
          getRowKey={({ split, class_name }) => `${split} ${class_name}`}
          columns={[
            { title: "Split", getValue: ({ split }) => split },
            { title: "Class", getValue: ({ class_name }) => class_name },
            createNumericColumn("Sequences", "sequences"),
            createNumericColumn("Frames", "frames"),
            createNumericColumn("Tracks", "tracks"),
            createNumericColumn("Masks", "masks"),
            createNumericColumn("Manual masks", "manual"),
            createNumericColumn("Manual share", "manual_share", formatPercent),
          ]}
        />
      </DashboardPanel>
    </>
  );
}
