import { Badge, Button, Card, Group, SimpleGrid, Stack, Text, UnstyledButton } from "@mantine/core";
import { ChevronDown, ChevronRight, Play } from "lucide-react";
import { useState } from "react";
import { api, unwrapResponse } from "../../shared/api/client";
import { retryJob } from "../../shared/api/jobs";
import { isTraining, type Model } from "../../shared/api/models";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { DeleteButton } from "../../shared/components/DeleteButton";
import { DownloadButton } from "../../shared/ui/DownloadButton";
import { formatDateTime } from "../../shared/ui/format";
import { HeldOutScores, LossCurves } from "./ModelDetails";

const MODEL_KIND_LABELS = {
  trackrcnn: { best: "Pre-labels by default", baseline: "detector" },
  tracker: { best: "Links by default", baseline: "motion linker" },
};

function describeTrainingData({ trained_on }: Model): string {
  const counts = Object.entries(trained_on).flatMap(([name, value]) =>
    typeof value === "number" ? [`${value.toLocaleString("en")} ${name}`] : [],
  );
  const sequences = Array.isArray(trained_on.sequences) ? ` of ${trained_on.sequences.join(", ")}` : "";
  return counts.join(", ") + sequences;
}

export function ModelCard({
  projectId,
  model,
  isInitiallyOpen,
}: {
  projectId: number;
  model: Model;
  isInitiallyOpen: boolean;
}) {
  const { id, name, score, baseline, finished: isFinished, job } = model;
  const [isOpen, setOpen] = useState(isInitiallyOpen);
  const resumeMutation = useApiMutation(["project", projectId], retryJob);
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <Card component="article" aria-label={name}>
      <Group wrap="nowrap" gap="sm">
        <UnstyledButton flex={1} miw={0} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Group wrap="nowrap" gap="sm">
            <Chevron size={16} color="var(--muted)" />
            <Stack gap={2} flex={1} miw={0}>
              <Group gap="xs" wrap="nowrap">
                <Text size="sm" fw={600} truncate>
                  {name}
                </Text>
                {model.best && <ModelBadge color="green">{MODEL_KIND_LABELS[model.kind].best}</ModelBadge>}
                {model.uploaded && <ModelBadge color="gray">Uploaded</ModelBadge>}
                {!isFinished &&
                  (isTraining(model) ? (
                    <ModelBadge color="blue">Training</ModelBadge>
                  ) : (
                    <ModelBadge color="yellow">Stopped</ModelBadge>
                  ))}
              </Group>
              <Text size="xs" c="dimmed" lineClamp={2}>
                {formatDateTime(model.created_at)} · {describeTrainingData(model)} · started from{" "}
                {model.start}
              </Text>
            </Stack>
          </Group>
        </UnstyledButton>
        {score !== null && (
          <Stack gap={2} ta="right" flex="none">
            <Text size="sm" fw={600}>
              {score.toFixed(1)} {model.score_name}
            </Text>
            {baseline !== null && (
              <Text size="xs" c="dimmed">
                {MODEL_KIND_LABELS[model.kind].baseline} {baseline.toFixed(1)}
              </Text>
            )}
          </Stack>
        )}
        {job && !isTraining(model) && (
          <Button
            size="xs"
            variant="light"
            leftSection={<Play size={14} />}
            loading={resumeMutation.isPending}
            onClick={() => resumeMutation.mutate(job)}
          >
            Resume
          </Button>
        )}
        {isFinished && <DownloadButton href={`/api/models/${id}/download`} />}
        <DeleteButton
          projectId={projectId}
          subject={name}
          warning="Its weights are removed for good. The tracks that it has made stay."
          onDelete={() =>
            unwrapResponse(api.DELETE("/api/models/{model_id}", { params: { path: { model_id: id } } }))
          }
        />
      </Group>
      {isOpen && (
        <SimpleGrid cols={{ base: 1, md: isFinished ? 2 : 1 }} spacing="xl">
          <LossCurves model={model} />
          <HeldOutScores model={model} />
        </SimpleGrid>
      )}
    </Card>
  );
}

function ModelBadge({ color, children }: { color: string; children: string }) {
  return (
    <Badge color={color} variant="light" tt="none" flex="none">
      {children}
    </Badge>
  );
}
