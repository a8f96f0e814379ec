import { Box } from "@mantine/core";
import { isPlainObject } from "es-toolkit";
import type { Model } from "../../shared/api/models";
import { LineChart } from "../../shared/ui/charts";
import { DataTable } from "../../shared/ui/DataTable";

const SERIES_COLORS = ["blue.4", "orange.4", "green.4", "grape.4", "yellow.4", "cyan.4"];
const METRICS = ["sMOTSA", "MOTSP", "IDF1"];

export function LossCurves({ model: { curves, name } }: { model: Model }) {
  const rows = new Map<number, Record<string, number>>();
  for (const [loss, points] of Object.entries(curves))
    for (const [step, value] of points) rows.set(step, { ...rows.get(step), step, [loss]: value });
  if (rows.size === 0) return null;
  return (
    <LineChart
      role="img"
      aria-label={`Losses of ${name}, by step`}
      mt="md"
      h={220}
      data={[...rows.values()].sort((a, b) => a.step - b.step)}
      dataKey="step"
      series={Object.keys(curves).map((loss, index) => ({
        name: loss,
        color: SERIES_COLORS[index % SERIES_COLORS.length],
      }))}
      curveType="linear"
      withDots={false}
      withLegend
      strokeWidth={1.5}
      tickLine="none"
      gridColor="dark.5"
      textColor="dark.2"
      xAxisProps={{ minTickGap: 32 }}
      valueFormatter={(value) => value.toFixed(2)}
    />
  );
}

const getObjectEntries = (value: unknown) => (isPlainObject(value) ? Object.entries<unknown>(value) : []);

/**
 * Displays a TrackR-CNN's scores by pre-labeler, class and metric. An uploaded model's `scores` can have any
 * structure.
 */
export function HeldOutScores({ model }: { model: Model }) {
  const rows = getObjectEntries(model.scores).flatMap(([prelabeler, classes]) =>
    getObjectEntries(classes).map(([name, scores]) => ({
      prelabeler: prelabeler === "model" ? model.name : prelabeler,
      name,
      scores: new Map(getObjectEntries(scores)),
    })),
  );
  if (model.kind !== "trackrcnn" || rows.length === 0) return null;
  type ScoreRow = (typeof rows)[number];
  return (
    <Box mt="md">
      <DataTable
        label={`Scores of ${model.name} on held-out frames`}
        rows={rows}
        getRowKey={({ prelabeler, name }) => `${prelabeler} ${name}`}
        columns={[
          { title: "On held-out frames", getValue: ({ prelabeler }) => prelabeler },
          { title: "Class", getValue: ({ name }) => name },
          ...METRICS.map((metric) => ({
            title: metric,
            isNumeric: true,
            getValue: ({ scores }: ScoreRow) => Number(scores.get(metric)),
            renderCell: ({ scores }: ScoreRow) => Number(scores.get(metric)).toFixed(1),
          })),
        ]}
      />
    </Box>
  );
}
