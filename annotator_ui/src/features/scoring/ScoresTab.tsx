import { Anchor, Button, Card, Group, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Plus, Target } from "lucide-react";
import { useState } from "react";
import { Link, useRoute } from "wouter";
import { api, unwrapResponse } from "../../shared/api/client";
import type { Project, Schemas } from "../../shared/api/types";
import { DeleteButton } from "../../shared/components/DeleteButton";
import { getProjectPath } from "../../shared/routes";
import { formatCount, formatDateTime } from "../../shared/ui/format";
import { EmptyState, QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { NewReferenceDialog } from "./NewReferenceDialog";
import { NewScoreDialog } from "./NewScoreDialog";
import { getReferencesQuery, getScoresQuery, type Reference } from "./queries";
import { formatScoreTitle, ScorePage } from "./ScorePage";

const SUMMARY_METRICS = ["sMOTSA", "MOTA", "HOTA", "IDF1"];
const MAX_CLASSES = 3;

export function ScoresTab({ project }: { project: Project }) {
  const [, routeParams] = useRoute("/projects/:id/scores/:scoreId");
  return routeParams ? (
    <ScorePage key={routeParams.scoreId} projectId={project.id} id={Number(routeParams.scoreId)} />
  ) : (
    <ScoresOverview project={project} />
  );
}

function ScoresOverview({ project }: { project: Project }) {
  const referencesQuery = useQuery(getReferencesQuery(project.id));
  const scores = useQuery(getScoresQuery(project.id)).data ?? [];
  const [dialog, setDialog] = useState<"reference" | Reference | null>(null);
  const closeDialog = () => setDialog(null);
  if (!referencesQuery.data) return <QueryPlaceholder query={referencesQuery} subject="the references" />;
  const renderAddButton = (variant: string) => (
    <Button variant={variant} leftSection={<Plus size={15} />} onClick={() => setDialog("reference")}>
      Add a reference
    </Button>
  );
  return (
    <Stack gap="xl">
      {referencesQuery.data.length === 0 ? (
        <EmptyState
          icon={Target}
          title="No reference yet"
          text="Add ground truth to score this project or a model's results against. It is kept apart: annotators never see it, and no model learns from it."
        >
          {renderAddButton("filled")}
        </EmptyState>
      ) : (
        <Section
          title="References"
          description="Kept apart from the project's labels, and never trained on."
          actions={renderAddButton("default")}
        >
          {referencesQuery.data.map((reference) => (
            <ReferenceCard
              key={reference.id}
              projectId={project.id}
              reference={reference}
              onScore={() => setDialog(reference)}
            />
          ))}
        </Section>
      )}
      {scores.length > 0 && (
        <Section title="Scores">
          {scores.map((score) => (
            <ScoreCard key={score.id} projectId={project.id} score={score} />
          ))}
        </Section>
      )}
      {dialog === "reference" && <NewReferenceDialog project={project} onClose={closeDialog} />}
      {dialog && dialog !== "reference" && (
        <NewScoreDialog project={project} reference={dialog} onClose={closeDialog} />
      )}
    </Stack>
  );
}

function ReferenceCard({
  projectId,
  reference,
  onScore,
}: {
  projectId: number;
  reference: Reference;
  onScore: () => void;
}) {
  const { sequences, classes, formats, has_masks } = reference.contents;
  const labelCount = Object.values(classes).reduce((sum, count) => sum + count, 0);
  const summaryTexts = [
    sequences.length === 1 ? sequences[0][0] : formatCount(sequences.length, "sequence"),
    has_masks ? formatCount(labelCount, "mask") : formatCount(labelCount, "box", "boxes"),
    Object.keys(classes).join(", "),
    formats.join(", "),
  ];
  return (
    <Card py="sm">
      <Group wrap="nowrap">
        <Stack gap={0} flex={1} miw={0}>
          <Text size="sm" fw={600} truncate>
            {reference.name}
          </Text>
          <Text size="sm" c="dimmed" truncate>
            {summaryTexts.filter(Boolean).join(" · ")}
          </Text>
        </Stack>
        <Button size="xs" onClick={onScore}>
          Score against it
        </Button>
        <DeleteButton
          projectId={projectId}
          subject="this reference"
          warning="Scores that were made against it are kept."
          onDelete={() =>
            unwrapResponse(
              api.DELETE("/api/references/{reference_id}", {
                params: { path: { reference_id: reference.id } },
              }),
            )
          }
        />
      </Group>
    </Card>
  );
}

function ScoreCard({ projectId, score }: { projectId: number; score: Schemas["ScoreSummary"] }) {
  return (
    <Card py="sm">
      <Group wrap="nowrap">
        <Stack gap={0} flex={1} miw={0}>
          <Anchor
            component={Link}
            href={getProjectPath(projectId, "scores", score.id)}
            size="sm"
            fw={600}
            truncate
          >
            {formatScoreTitle(score)}
          </Anchor>
          <Text size="sm" c="dimmed">
            {formatDateTime(score.created_at)}
          </Text>
        </Stack>
        <Stack gap={0} ta="right">
          {Object.entries(score.combined)
            .slice(0, MAX_CLASSES)
            .map(([name, metricValues]) => (
              <Text key={name} size="sm">
                <Text span inherit c="dimmed">
                  {name}:{" "}
                </Text>
                {SUMMARY_METRICS.filter((metric) => metric in metricValues)
                  .map((metric) => `${metric} ${metricValues[metric].toFixed(1)}`)
                  .join(" · ")}
              </Text>
            ))}
        </Stack>
        <DeleteButton
          projectId={projectId}
          subject="this score"
          warning="Its figures and its list of mistakes go with it."
          onDelete={() =>
            unwrapResponse(api.DELETE("/api/scores/{score_id}", { params: { path: { score_id: score.id } } }))
          }
        />
      </Group>
    </Card>
  );
}
