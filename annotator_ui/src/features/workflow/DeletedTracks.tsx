import { Button, Card, Group } from "@mantine/core";
import { formatTrackName } from "../../shared/annotations/names";
import { api, getTrackParams, unwrapResponse } from "../../shared/api/client";
import type { Project, Schemas } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { type Column, DataTable } from "../../shared/ui/DataTable";
import { formatDateTime } from "../../shared/ui/format";
import { Section } from "../../shared/ui/Section";
import { useRestoreDeletion } from "./deletions";

type DeletedTrack = Schemas["DeletedTrack"];

const TITLE = "Deleted after approval";

/**
 * Lists the approved tracks that were deleted or merged, so that a reviewer can restore them or confirm the
 * deletion.
 */
export function DeletedTracks({ project, tracks }: { project: Project; tracks: readonly DeletedTrack[] }) {
  const restoreMutation = useRestoreDeletion(project.id);
  const confirmMutation = useApiMutation(["project", project.id], (trackId: number) =>
    unwrapResponse(api.POST("/api/tracks/{track_id}/confirm-deletion", getTrackParams(trackId))),
  );
  if (tracks.length === 0) return null;
  const isPending = restoreMutation.isPending || confirmMutation.isPending;
  const renderButtons = ({ edit_id, track_id }: DeletedTrack) => (
    <Group gap="xs" justify="flex-end" wrap="nowrap">
      <Button
        size="xs"
        variant="subtle"
        color="gray"
        disabled={isPending}
        onClick={() => confirmMutation.mutate(track_id)}
      >
        Leave deleted
      </Button>
      <Button
        size="xs"
        variant="default"
        disabled={isPending}
        onClick={() => restoreMutation.mutate(edit_id)}
      >
        Restore
      </Button>
    </Group>
  );
  const columns: Column<DeletedTrack>[] = [
    { title: "Track", getValue: (track) => formatTrackName(project, track), width: "22%" },
    { title: "Sequence", getValue: ({ sequence }) => sequence, width: "22%" },
    {
      title: "Change",
      getValue: ({ action, author }) => `${action === "merge_tracks" ? "Merged" : "Deleted"} by ${author}`,
    },
    {
      title: "When",
      getValue: ({ created_at }) => created_at,
      renderCell: ({ created_at }) => formatDateTime(created_at),
    },
    { title: "", getValue: () => null, renderCell: renderButtons, isNumeric: true },
  ];
  return (
    <Section title={TITLE} description="Restore each track, or agree that it stays deleted.">
      <Card p={0}>
        <DataTable label={TITLE} rows={tracks} getRowKey={({ track_id }) => track_id} columns={columns} />
      </Card>
    </Section>
  );
}
