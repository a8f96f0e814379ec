import { ActionIcon, Anchor, Button, Card, Grid, Group, Progress, Stack, Text } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, CircleCheckBig, ThumbsDown, ThumbsUp } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { getShortcutName } from "../../editor/views/common/useShortcuts";
import { getSequencePath } from "../../shared/routes";
import { formatCount, formatPercent } from "../../shared/ui/format";
import { KeyLabel } from "../../shared/ui/KeyLabel";
import { EmptyState, QueryPlaceholder } from "../../shared/ui/placeholders";
import { type Audit, type AuditSample, getAuditQuery, useRateSample } from "./audit";
import { ConfidenceInterval, formatInterval } from "./ConfidenceInterval";
import { SampleImage } from "./SampleImage";

export function AuditReview({ auditId }: { auditId: number }) {
  const auditQuery = useQuery(getAuditQuery(auditId));
  return auditQuery.data ? (
    <SampleReview audit={auditQuery.data} />
  ) : (
    <QueryPlaceholder query={auditQuery} subject="the audit" />
  );
}

function SampleReview({ audit }: { audit: Audit }) {
  const { samples } = audit;
  /**
   * Returns the next unrated sample's index or, if there is none, `samples.length`, which displays the
   * summary.
   */
  const findNextUnratedIndex = (currentIndex: number) => {
    const unratedIndices = [...samples.keys()].filter(
      (index) => samples[index].bad === null && index !== currentIndex,
    );
    return unratedIndices.find((index) => index > currentIndex) ?? unratedIndices[0] ?? samples.length;
  };
  const [index, setIndex] = useState(() => findNextUnratedIndex(-1));
  const [isMaskHidden, setMaskHidden] = useState(false);
  const sample = samples.at(index);

  const saveRating = useRateSample(audit.id);
  const goToSample = (targetIndex: number) => {
    setIndex(Math.max(0, Math.min(targetIndex, samples.length)));
    setMaskHidden(false);
  };
  const rateSample = (isBad: boolean) => {
    if (!sample || sample.sequence_deleted) return;
    saveRating(sample, isBad);
    goToSample(findNextUnratedIndex(index));
  };
  const keyHandlers: Record<string, (() => void) | undefined> = {
    A: () => rateSample(false),
    X: () => rateSample(true),
    H: () => setMaskHidden(!isMaskHidden),
    D: () => goToSample(index - 1),
    "←": () => goToSample(index - 1),
    F: () => goToSample(index + 1),
    "→": () => goToSample(index + 1),
  };
  useWindowEvent("keydown", (event) => !event.repeat && keyHandlers[getShortcutName(event) ?? ""]?.());

  return (
    <Grid gap="lg">
      <Grid.Col span={{ base: 12, md: 8.5 }}>
        <Card p={0} component="section" aria-label="Sample">
          <Group p="xs" pl="md" gap="xs" wrap="nowrap">
            <Text size="sm" fw={600} flex="none">
              {sample ? `Mask ${index + 1} of ${samples.length}` : "Summary"}
            </Text>
            <Text size="sm" c="dimmed" flex={1} truncate>
              {sample && formatLocation(sample)}
            </Text>
            <ActionIcon
              variant="default"
              aria-label="Previous mask"
              disabled={index === 0}
              onClick={keyHandlers.D}
            >
              <ChevronLeft size={16} />
            </ActionIcon>
            <ActionIcon variant="default" aria-label="Next mask" disabled={!sample} onClick={keyHandlers.F}>
              <ChevronRight size={16} />
            </ActionIcon>
          </Group>
          {sample ? (
            <>
              <SampleImage
                sample={sample}
                nextSample={samples.at(findNextUnratedIndex(index))}
                isMaskHidden={isMaskHidden}
              />
              <Group p="xs" gap="xs">
                <Button
                  variant="subtle"
                  color="gray"
                  mr="auto"
                  rightSection={<KeyLabel isDecorative>H</KeyLabel>}
                  onClick={keyHandlers.H}
                >
                  {isMaskHidden ? "Show the mask" : "Hide the mask"}
                </Button>
                <Button
                  w={130}
                  color="red.8"
                  variant={sample.bad ? "filled" : "default"}
                  leftSection={<ThumbsDown size={16} />}
                  rightSection={<KeyLabel isDecorative>X</KeyLabel>}
                  disabled={sample.sequence_deleted}
                  onClick={keyHandlers.X}
                >
                  Bad
                </Button>
                <Button
                  w={130}
                  color="green.9"
                  variant={sample.bad === false ? "filled" : "default"}
                  leftSection={<ThumbsUp size={16} />}
                  rightSection={<KeyLabel isDecorative>A</KeyLabel>}
                  disabled={sample.sequence_deleted}
                  onClick={keyHandlers.A}
                >
                  Good
                </Button>
              </Group>
            </>
          ) : (
            <EmptyState
              icon={CircleCheckBig}
              color="green"
              title={`${audit.judged} of ${audit.size} judged`}
              text="The bad ones stand for others that the sample missed, so fixing them alone does not lower the share."
            />
          )}
        </Card>
      </Grid.Col>
      <Grid.Col span={{ base: 12, md: 3.5 }}>
        <AuditSummary audit={audit} />
      </Grid.Col>
    </Grid>
  );
}

const formatLocation = ({ class_name, sequence, sequence_deleted, frame }: AuditSample) =>
  `${class_name} in ${sequence}${sequence_deleted ? " (deleted)" : ""}, frame ${frame}`;

function AuditSummary({
  audit: { estimate, judged: ratedCount, size, bad: badCount, population, samples },
}: {
  audit: Audit;
}) {
  const badSamples = samples.filter((sample) => sample.bad);
  return (
    <Stack>
      <Card component="section" aria-label="Estimate">
        <Text size="xs" c="dimmed">
          Bad masks in the project
        </Text>
        <Text fz={30} fw={650}>
          {formatPercent(estimate?.share ?? null)}
        </Text>
        {estimate && (
          <>
            <Text size="sm">{formatInterval(estimate)}</Text>
            <ConfidenceInterval estimate={estimate} />
            <Text size="xs" c="dimmed" mt="xs">
              That is {Math.floor(estimate.low * population).toLocaleString("en")} to{" "}
              {Math.ceil(estimate.high * population).toLocaleString("en")} of{" "}
              {formatCount(population, "mask")}.
            </Text>
          </>
        )}
        <Progress mt="md" size={4} value={(100 * ratedCount) / (size || 1)} aria-label="Judged" />
        <Text size="xs" c="dimmed" mt={6}>
          {ratedCount} of {size} judged, {badCount} bad
        </Text>
      </Card>
      {badSamples.length > 0 && (
        <Card component="section" aria-label="Bad masks">
          <Text size="xs" c="dimmed" mb={4}>
            Bad masks, to fix in the editor
          </Text>
          <Stack gap={4} mah={240} style={{ overflowY: "auto" }}>
            {badSamples.map((sample) =>
              sample.sequence_deleted ? (
                <Text key={sample.position} size="sm" c="dimmed" flex="none" truncate>
                  {formatLocation(sample)}
                </Text>
              ) : (
                <Anchor
                  key={sample.position}
                  component={Link}
                  href={getSequencePath(sample.sequence_id, {
                    frame: sample.frame,
                    trackId: sample.track_id,
                    initialView: "object",
                  })}
                  size="sm"
                  flex="none"
                  truncate
                >
                  {formatLocation(sample)}
                </Anchor>
              ),
            )}
          </Stack>
        </Card>
      )}
    </Stack>
  );
}
