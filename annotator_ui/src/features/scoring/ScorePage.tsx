import { Anchor, Button, Card, Stack, Switch, Table } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../../shared/api/types";
import { getProjectPath } from "../../shared/routes";
import { formatDateTime } from "../../shared/ui/format";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { NoteList } from "../imports/ImportPreview";
import { getScoreQuery, type Score, type TrackingError, type TrackingErrorFilter } from "./queries";
import { TrackingErrorViewer } from "./TrackingErrorViewer";

const ERROR_KINDS_BY_METRIC: Partial<Record<string, TrackingError["kind"]>> = {
  FN: "miss",
  FP: "false positive",
  IDS: "switch",
};
const COUNT_METRICS = ["TP", "FP", "FN", "IDS", "MT", "PT", "ML", "Frag"];
const DETAIL_METRICS = ["DetRe", "DetPr", "AssRe", "AssPr", "LocA", "IDR", "IDP", "PT"];

export const formatScoreTitle = ({ subject, reference }: Schemas["ScoreSummary"]) =>
  `${subject ?? "This project"} against ${reference}`;

export function ScorePage({ projectId, id }: { projectId: number; id: number }) {
  const query = useQuery(getScoreQuery(id));
  const [showsAllMetrics, setShowsAllMetrics] = useState(false);
  const [errorFilter, setErrorFilter] = useState<TrackingErrorFilter | null>(null);
  const score = query.data;
  if (!score) return <QueryPlaceholder query={query} subject="the score" />;
  const renderDownloadButton = (text: string, href: string) => (
    <Button
      component="a"
      href={href}
      download={`score-${id}.${text.toLowerCase()}`}
      variant="default"
      size="xs"
      leftSection={<Download size={14} />}
    >
      {text}
    </Button>
  );
  return (
    <Stack gap="xs">
      <Anchor
        component={Link}
        href={getProjectPath(projectId, "scores")}
        size="sm"
        c="dimmed"
        w="fit-content"
      >
        All scores
      </Anchor>
      <Section
        title={formatScoreTitle(score)}
        description={`${formatDateTime(score.created_at)}. Click a count of false positives (FP), misses (FN) or identity switches (IDS) to see them.`}
        actions={
          <>
            <Switch
              label="All parts"
              checked={showsAllMetrics}
              onChange={({ target }) => setShowsAllMetrics(target.checked)}
            />
            {renderDownloadButton("CSV", `/api/scores/${id}/csv`)}
            {renderDownloadButton("JSON", `/api/scores/${id}`)}
          </>
        }
      >
        <Card p="xs">
          <MetricsTable score={score} showsAllMetrics={showsAllMetrics} onSelect={setErrorFilter} />
        </Card>
        <NoteList title="About this score" notes={score.notes} />
      </Section>
      {errorFilter && (
        <TrackingErrorViewer scoreId={id} filter={errorFilter} onClose={() => setErrorFilter(null)} />
      )}
    </Stack>
  );
}

function MetricsTable({
  score,
  showsAllMetrics,
  onSelect,
}: {
  score: Score;
  showsAllMetrics: boolean;
  onSelect: (errorFilter: TrackingErrorFilter) => void;
}) {
  const metrics = Object.keys(Object.values(score.combined).at(0) ?? {}).filter(
    (name) => showsAllMetrics || !DETAIL_METRICS.includes(name),
  );
  const sequences = Object.entries(score.sequences).sort(([firstName], [secondName]) =>
    firstName.localeCompare(secondName, "en", { numeric: true }),
  );
  const rowGroups = sequences.length === 1 ? sequences : [[undefined, score.combined] as const, ...sequences];

  function renderCell(metric: string, value: number, sequence_name: string | undefined, class_name: string) {
    const kind = ERROR_KINDS_BY_METRIC[metric];
    const text = COUNT_METRICS.includes(metric) ? value.toLocaleString("en") : value.toFixed(2);
    if (!kind || value === 0) return text;
    return (
      <Anchor
        component="button"
        inherit
        underline="always"
        aria-label={`${text} ${metric}: ${class_name} in ${sequence_name ?? "all sequences"}`}
        onClick={() => onSelect({ kind, sequence_name, class_name })}
      >
        {text}
      </Anchor>
    );
  }

  return (
    <Table.ScrollContainer minWidth={0}>
      <Table highlightOnHover tabularNums horizontalSpacing={8} aria-label="Figures">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Sequence</Table.Th>
            <Table.Th>Class</Table.Th>
            {metrics.map((metric) => (
              <Table.Th key={metric} ta="right">
                {metric}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rowGroups.flatMap(([sequence, classes]) =>
            Object.entries(classes).map(([name, metricValues]) => (
              <Table.Tr key={JSON.stringify([sequence, name])} fw={sequence === undefined ? 650 : undefined}>
                <Table.Td className="truncate" maw={180}>
                  {sequence ?? "All"}
                </Table.Td>
                <Table.Td className="truncate" maw={140}>
                  {name}
                </Table.Td>
                {metrics.map((metric) => (
                  <Table.Td key={metric} ta="right">
                    {renderCell(metric, metricValues[metric], sequence, name)}
                  </Table.Td>
                ))}
              </Table.Tr>
            )),
          )}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
