import { Box, Center, SimpleGrid, Text } from "@mantine/core";
import { memo, type ReactNode } from "react";
import type { Schemas } from "../../shared/api/types";
import { STATE_ICONS } from "../../shared/rendering/stateIcons";
import { AreaChart, BarChart, LineChart } from "../../shared/ui/charts";
import { formatDuration, formatPercent } from "../../shared/ui/format";
import { DashboardPanel } from "./DashboardPanel";
import { groupIntoPeriods } from "./periods";

const CHART_HEIGHT = 200;
const NO_ACTIVITY_MESSAGE = "It fills as people fix and accept masks.";
const formatInteger = (value: number) => Math.round(value).toLocaleString("en");
const COMMON_CHART_PROPS = {
  h: CHART_HEIGHT,
  tickLine: "none",
  gridColor: "dark.5",
  textColor: "dark.2",
  strokeDasharray: 0,
  xAxisProps: { minTickGap: 24 },
  yAxisProps: { interval: 0 },
} as const;

function ChartContainer({ emptyMessage, children }: { emptyMessage: string | false; children: ReactNode }) {
  return (
    <Box pr="lg" pl="xs" py="sm">
      {emptyMessage ? (
        <Center h={CHART_HEIGHT}>
          <Text size="sm" c="dimmed">
            {emptyMessage}
          </Text>
        </Center>
      ) : (
        children
      )}
    </Box>
  );
}

type DashboardChartsProps = { projectId: number } & Pick<Schemas["Dashboard"], "hours" | "rounds">;

export const DashboardCharts = memo(function DashboardCharts({
  projectId,
  hours,
  rounds,
}: DashboardChartsProps) {
  const { unit, periods } = groupIntoPeriods(hours);
  const chartData = periods.map((period) => ({
    ...period,
    throughput: period.activeHours > 0 ? period.correctionCount / period.activeHours : null,
  }));
  const emptyMessage = chartData.length === 0 && NO_ACTIVITY_MESSAGE;
  const timeSeriesProps = { ...COMMON_CHART_PROPS, data: chartData, dataKey: "label" };
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }}>
      <DashboardPanel
        title="Masks left"
        description={`Neither manual nor accepted, at the end of each ${unit}`}
        csv={[projectId, "hours"]}
      >
        <ChartContainer emptyMessage={emptyMessage}>
          <AreaChart
            {...timeSeriesProps}
            series={[{ name: "remainingCount", label: "Masks left", color: "brand.4" }]}
            curveType="linear"
            withDots={chartData.length < 15}
            valueFormatter={formatInteger}
          />
        </ChartContainer>
      </DashboardPanel>
      <DashboardPanel
        title="Change by round"
        description="Round n is each track's n-th fix. Near zero, more fixes change little (1 − IoU)"
        csv={[projectId, "rounds"]}
      >
        <ChartContainer emptyMessage={rounds.length === 0 && "It fills as people fix masks."}>
          <LineChart
            {...COMMON_CHART_PROPS}
            data={rounds}
            dataKey="number"
            series={[
              { name: "fix_change", label: "The fixed mask", color: STATE_ICONS.manual.color },
              { name: "mask_change", label: "The track's other masks", color: "orange.4" },
            ]}
            curveType="linear"
            withLegend
            legendProps={{ height: 28 }}
            valueFormatter={formatPercent}
          />
        </ChartContainer>
      </DashboardPanel>
      <DashboardPanel
        title="Pace"
        description={`Fixes per hour of active time, by ${unit}`}
        csv={[projectId, "hours"]}
      >
        <ChartContainer emptyMessage={emptyMessage}>
          <BarChart
            {...timeSeriesProps}
            series={[{ name: "throughput", label: "Fixes per hour", color: STATE_ICONS.manual.color }]}
            maxBarWidth={28}
            barProps={{ radius: [3, 3, 0, 0] }}
            valueFormatter={formatInteger}
          />
        </ChartContainer>
      </DashboardPanel>
      <DashboardPanel
        title="Active time"
        description={`Of the whole team, by ${unit}. A pause counts for two minutes at most`}
        csv={[projectId, "hours"]}
      >
        <ChartContainer emptyMessage={emptyMessage}>
          <BarChart
            {...timeSeriesProps}
            series={[{ name: "activeHours", label: "Active time", color: "brand.4" }]}
            maxBarWidth={28}
            barProps={{ radius: [3, 3, 0, 0] }}
            valueFormatter={formatDuration}
          />
        </ChartContainer>
      </DashboardPanel>
    </SimpleGrid>
  );
});
