import { Button, Card, Group, Stack, Text, Title } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import { Link, useLocation } from "wouter";
import { formatTrackName } from "../../shared/annotations/names";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { getMembersQuery } from "../../shared/api/queries";
import type { Project, Schemas } from "../../shared/api/types";
import { getReviewedPercent, ReviewProgress, sumReviewCounts } from "../../shared/components/ReviewProgress";
import { TrackStateBadge } from "../../shared/components/TrackStateBadge";
import { type EditorLocation, getSequencePath } from "../../shared/routes";
import { type Column, DataTable } from "../../shared/ui/DataTable";
import { formatCount } from "../../shared/ui/format";
import { showError } from "../../shared/ui/notifications";
import { Section } from "../../shared/ui/Section";
import { UserLabel } from "../../shared/ui/UserLabel";
import { DeletedTracks } from "./DeletedTracks";

type WorkItem = Schemas["WorkItem"];

// prettier-ignore
const WORK_LISTS: { field: Exclude<keyof Schemas["UserWorkLists"], "deleted">; title: string; description: string; actionLabel: string; initialView: EditorLocation["initialView"] }[] = [
  { field: "sent_back", title: "Sent back", description: "Fix what the comments point at, then hand the track in again.", actionLabel: "See comments", initialView: "comments" },
  { field: "to_review", title: "Waiting for review", description: "Approve each from its contact sheet, or send it back with a comment.", actionLabel: "Review", initialView: "sheet" },
  { field: "assigned", title: "Assigned to you", description: "The queue hands you their masks first. Hand each track in when it is right.", actionLabel: "Open", initialView: "object" },
  { field: "missing_masks", title: "Waiting for masks", description: "They join the queue when the model has made their masks. You can also draw them.", actionLabel: "Open", initialView: "object" },
];

export function WorkTab({ project }: { project: Project }) {
  const { data: workLists } = useQuery({
    queryKey: ["project", project.id, "work"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/work", getProjectParams(project.id))),
    refetchInterval: 10_000,
  });
  const members = useQuery(getMembersQuery(project.id)).data;
  const getAssigneeName = (item: WorkItem) =>
    members?.find(({ id }) => id === item.assignee_id)?.name ?? null;
  const columns: Column<WorkItem>[] = [
    { title: "Track", getValue: (item) => formatTrackName(project, item), width: "22%" },
    { title: "Sequence", getValue: ({ sequence }) => sequence, width: "22%" },
    {
      title: "State",
      getValue: ({ state }) => state,
      renderCell: ({ state }) => <TrackStateBadge state={state} />,
      width: "18%",
    },
    {
      title: "Assigned to",
      getValue: getAssigneeName,
      renderCell: (item) => getAssigneeName(item) && <UserLabel name={getAssigneeName(item)!} />,
    },
  ];
  return (
    <Stack gap="xl">
      <QueueCard project={project} />
      <DeletedTracks project={project} tracks={workLists?.deleted ?? []} />
      {WORK_LISTS.map(({ field, title, description, actionLabel, initialView }) => {
        const renderLink = ({ sequence_id, track_id, first_frame }: WorkItem) => (
          <Button
            component={Link}
            href={getSequencePath(sequence_id, { frame: first_frame ?? 0, trackId: track_id, initialView })}
            size="xs"
            variant="default"
          >
            {actionLabel}
          </Button>
        );
        return (
          !!workLists?.[field].length && (
            <Section key={field} title={title} description={description}>
              <Card p={0}>
                <DataTable
                  label={title}
                  rows={workLists[field]}
                  getRowKey={({ track_id }) => track_id}
                  columns={[
                    ...columns,
                    { title: "", getValue: () => null, renderCell: renderLink, isNumeric: true },
                  ]}
                />
              </Card>
            </Section>
          )
        );
      })}
    </Stack>
  );
}

function QueueCard({ project }: { project: Project }) {
  const [, navigate] = useLocation();
  const totalCounts = sumReviewCounts(project.sequences);
  const claimMutation = useMutation({
    mutationFn: () =>
      unwrapResponse(
        api.POST("/api/projects/{project_id}/queue/pull", { ...getProjectParams(project.id), body: {} }),
      ),
    onError: showError,
    onSuccess: ({ items: [item] }) =>
      item &&
      navigate(
        getSequencePath(item.sequence_id, {
          frame: item.frame,
          trackId: item.track_id,
          initialView: "queue",
        }),
      ),
  });
  const claimedByOthersCount = claimMutation.data?.items.length === 0 ? claimMutation.data.with_others : null;
  return (
    <Card p="lg" component="section" aria-label="Shared queue">
      <Group justify="space-between" gap="xl">
        <Stack gap={4} flex="1 1 320px" align="flex-start">
          <Title order={2} size="h4">
            {totalCounts.unreviewed > 0
              ? `${formatCount(totalCounts.unreviewed, "mask")} to review`
              : "No masks to review"}
          </Title>
          <Text size="sm" c="dimmed" role="status">
            {totalCounts.unreviewed === 0
              ? totalCounts.missing > 0
                ? `The model has yet to make ${formatCount(totalCounts.missing, "mask")}.`
                : "New ones appear here by themselves."
              : claimedByOthersCount === null
                ? "You are handed the worst first, and never one that somebody else has."
                : claimedByOthersCount > 0
                  ? `Nothing is left for you: other people have ${formatCount(claimedByOthersCount, "mask")}.`
                  : "The queue is empty."}
          </Text>
          <Button
            mt="sm"
            rightSection={<ArrowRight size={16} />}
            disabled={totalCounts.unreviewed === 0 || project.archived}
            loading={claimMutation.isPending}
            onClick={() => claimMutation.mutate()}
          >
            Start fixing
          </Button>
        </Stack>
        <Stack gap={8} flex="0 1 420px">
          <Text size="xs" c="dimmed">
            The project is {getReviewedPercent(totalCounts)}% reviewed
          </Text>
          <ReviewProgress counts={totalCounts} />
        </Stack>
      </Group>
    </Card>
  );
}
