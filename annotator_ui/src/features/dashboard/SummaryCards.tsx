import { Anchor, Card, SimpleGrid, Text } from "@mantine/core";
import { sumBy } from "es-toolkit";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Schemas } from "../../shared/api/types";
import { getReviewedPercent } from "../../shared/components/ReviewProgress";
import { getProjectPath } from "../../shared/routes";
import { formatCount, formatDuration, formatPercent } from "../../shared/ui/format";
import { formatInterval } from "../audits/ConfidenceInterval";

function SummaryCard({ title, value, children }: { title: string; value: string; children: ReactNode }) {
  return (
    <Card role="group" aria-label={title}>
      <Text size="xs" c="dimmed">
        {title}
      </Text>
      <Text fz={28} fw={650} lh={1.4}>
        {value}
      </Text>
      <Text size="xs" c="dark.1">
        {children}
      </Text>
    </Card>
  );
}

const formatDate = (isoTimestamp: string) =>
  new Date(isoTimestamp).toLocaleDateString([], { dateStyle: "medium" });

/** Displays the project's progress, remaining time, estimated error rate, rejection rate and throughput. */
export function SummaryCards({
  projectId,
  dashboard,
}: {
  projectId: number;
  dashboard: Schemas["Dashboard"];
}) {
  const { total: totalCounts, forecast, audit, people: members, rejection_rate } = dashboard;
  const [correctionCount, activeHours] = [
    sumBy(members, (member) => member.fixes),
    sumBy(members, (member) => member.active_hours),
  ];
  const unlabeledCount = dashboard.sequences.filter(({ tracks }) => tracks === 0).length;
  const { masks_left: remainingMaskCount, hours_left: remainingHours, done_at: completionTime } = forecast;
  return (
    <SimpleGrid cols={{ base: 2, md: 5 }}>
      <SummaryCard title="Reviewed" value={`${getReviewedPercent(totalCounts)}%`}>
        {formatCount(remainingMaskCount, "mask")} left. {totalCounts.states.approved ?? 0} of{" "}
        {formatCount(totalCounts.tracks, "track")} approved
        {unlabeledCount > 0 && `. ${formatCount(unlabeledCount, "sequence")} without tracks`}
      </SummaryCard>
      <SummaryCard
        title="Time remaining"
        value={remainingHours === null ? "–" : formatDuration(remainingHours)}
      >
        {remainingHours === null
          ? "Known once people have reviewed some masks"
          : remainingMaskCount === 0
            ? "Every mask is reviewed"
            : `Of active work. ${completionTime ? `Done by ${formatDate(completionTime)} at this week's pace` : ""}`}
      </SummaryCard>
      <SummaryCard title="Bad masks left" value={formatPercent(audit?.estimate?.share ?? null)}>
        {audit?.estimate && `${formatInterval(audit.estimate)}. `}
        <Anchor component={Link} href={getProjectPath(projectId, "audit")} inherit>
          {!audit
            ? "Audit a random sample to find out"
            : audit.finished
              ? `Audit of ${formatDate(audit.created_at)}`
              : `Unfinished audit, ${audit.judged} of ${audit.size} judged`}
        </Anchor>
      </SummaryCard>
      <SummaryCard title="Rejection rate" value={formatPercent(rejection_rate)}>
        Of reviewers' decisions. {formatCount(totalCounts.states.in_review ?? 0, "track")} waiting for one
      </SummaryCard>
      <SummaryCard
        title="Fixes per hour"
        value={activeHours > 0 ? Math.round(correctionCount / activeHours).toLocaleString("en") : "–"}
      >
        {formatCount(correctionCount, "fix", "fixes")} in {formatDuration(activeHours)} of active time
      </SummaryCard>
    </SimpleGrid>
  );
}
