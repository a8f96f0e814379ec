import { Button, Card, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { GraduationCap, Link2, Merge } from "lucide-react";
import { useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { isJobActive } from "../../shared/api/jobs";
import type { Job, Project, Schemas } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { formatCount } from "../../shared/ui/format";
import { Section } from "../../shared/ui/Section";
import { useJobs } from "../jobs/useJobs";

type TrackingRequest = Schemas["NewLinking"];
type TrackerName = NonNullable<TrackingRequest["tracker"]> | "";

const TRACKER_OPTIONS: { value: TrackerName; label: string }[] = [
  { value: "", label: "Best available" },
  { value: "consistency", label: "Trained tracker" },
  { value: "sort", label: "SORT" },
  { value: "iou", label: "Overlap (IOU)" },
];

export function TrackerCard({ project: { id } }: { project: Project }) {
  const [tracker, setTracker] = useState<TrackerName>("");
  const { data: status } = useQuery({
    queryKey: ["project", id, "linking"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/linking", getProjectParams(id))),
  });
  const jobs = useJobs(id);
  const isJobRunning = (kind: Job["kind"]) => jobs.some((job) => job.kind === kind && isJobActive(job));
  const trainMutation = useApiMutation(["project", id], () =>
    unwrapResponse(api.POST("/api/projects/{project_id}/models/tracker", getProjectParams(id))),
  );
  const trackingMutation = useApiMutation(["project", id], (request: TrackingRequest) =>
    unwrapResponse(
      api.POST("/api/projects/{project_id}/linking", { ...getProjectParams(id), body: request }),
    ),
  );
  if (!status) return null;
  const isTracking = isJobRunning("link") || trackingMutation.isPending;
  return (
    <Section
      title="Tracker"
      description="Learns from the project's own video to tell its objects apart. It needs no labels."
      actions={
        <Button
          variant="default"
          leftSection={<GraduationCap size={15} />}
          disabled={!status.has_frames}
          loading={isJobRunning("train_tracker") || trainMutation.isPending}
          onClick={() => trainMutation.mutate()}
        >
          Train tracker
        </Button>
      }
    >
      <Card>
        <Stack gap="sm">
          <Group gap="xs">
            <Text size="sm" flex={1} miw={200}>
              {status.untracked > 0
                ? `${formatCount(status.untracked, "detection")} without a track`
                : "No detections are waiting for tracks. They come from a MOT file whose ids are -1."}
            </Text>
            {status.untracked > 0 && (
              <>
                <NativeSelect
                  aria-label="Link with"
                  data={TRACKER_OPTIONS}
                  value={tracker}
                  onChange={(event) => setTracker(event.currentTarget.value as TrackerName)}
                />
                <Button
                  leftSection={<Link2 size={15} />}
                  loading={isTracking}
                  onClick={() => trackingMutation.mutate({ tracker: tracker || null, suggest_only: false })}
                >
                  Link into tracks
                </Button>
              </>
            )}
          </Group>
          {status.has_tracks && (
            <Group gap="xs">
              <Text size="sm" flex={1} miw={200}>
                The tracker can find broken tracks. The editor then offers to merge them.
              </Text>
              <Button
                variant="default"
                leftSection={<Merge size={15} />}
                loading={isTracking}
                onClick={() => trackingMutation.mutate({ suggest_only: true })}
              >
                Suggest merges
              </Button>
            </Group>
          )}
          {status.last && (
            <Text size="sm" c="dimmed" role="status">
              {formatTrackingSummary(status.last)}
            </Text>
          )}
        </Stack>
      </Card>
    </Section>
  );
}

function formatTrackingSummary({ tracker, model, note, run, sequences = [] }: Schemas["LinkingResult"]): string {
  const sumField = (key: "tracks" | "suggestions") =>
    sequences.reduce((sum, sequence) => sum + (sequence[key] ?? 0), 0);
  const resultTexts = [
    run && `made ${formatCount(sumField("tracks"), "track")}`,
    model && `suggested ${formatCount(sumField("suggestions"), "merge")}`,
  ];
  return `Last time, ${model ?? tracker} ${resultTexts.filter(Boolean).join(" and ")}. ${note ?? ""}`;
}
