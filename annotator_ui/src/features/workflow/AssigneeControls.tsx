import { Button, Group, Modal, MultiSelect, NativeSelect, Progress, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { formatTrackName } from "../../shared/annotations/names";
import { assignTrack, getUnassignedLabel } from "../../shared/api/assignments";
import { api, getSequenceParams, unwrapResponse } from "../../shared/api/client";
import { getMembersQuery } from "../../shared/api/queries";
import type { Project, Schemas, Track } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { TrackStateBadge } from "../../shared/components/TrackStateBadge";
import { DataTable } from "../../shared/ui/DataTable";
import { formatCount } from "../../shared/ui/format";
import { QueryPlaceholder } from "../../shared/ui/placeholders";

function useMemberOptions(projectId: number) {
  const members = useQuery(getMembersQuery(projectId)).data ?? [];
  return members.map(({ id, name }) => ({ value: String(id), label: name }));
}

interface AssigneeSelectProps {
  projectId: number;
  label: string;
  /** The label of the option that clears the assignee. */
  unassignedLabel: string;
  value: number | null;
  onAssign: (userId: number | null) => Promise<unknown>;
}

export function AssigneeSelect({ projectId, label, unassignedLabel, value, onAssign }: AssigneeSelectProps) {
  const assignMutation = useApiMutation(["project", projectId], onAssign);
  return (
    <NativeSelect
      size="xs"
      aria-label={label}
      data={[{ value: "", label: unassignedLabel }, ...useMemberOptions(projectId)]}
      value={(assignMutation.isPending ? assignMutation.variables : value) ?? ""}
      onChange={({ target }) => assignMutation.mutate(Number(target.value) || null)}
    />
  );
}

interface AssignTracksDialogProps {
  project: Project;
  sequence: Schemas["SequenceStatus"];
  onClose: () => void;
}

export function AssignTracksDialog({ project, sequence, onClose }: AssignTracksDialogProps) {
  const queryKey = ["project", project.id, "tracks", sequence.id];
  const tracksQuery = useQuery({
    queryKey,
    queryFn: () =>
      unwrapResponse(api.GET("/api/sequences/{sequence_id}/tracks", getSequenceParams(sequence.id))),
  });
  const memberOptions = useMemberOptions(project.id);
  const [assigneeIds, setAssigneeIds] = useState<string[]>([]);
  const [progress, setProgress] = useState(0);
  const unassignedTracks =
    tracksQuery.data?.filter(({ assignee_id, state }) => !assignee_id && state !== "approved") ?? [];
  const distributeMutation = useApiMutation(queryKey, async () => {
    for (const [index, { id }] of unassignedTracks.entries()) {
      setProgress(index / unassignedTracks.length);
      await assignTrack(id, Number(assigneeIds[index % assigneeIds.length]));
    }
  });
  const renderAssigneeSelect = (track: Track) => (
    <AssigneeSelect
      projectId={project.id}
      label={`Assignee of ${formatTrackName(project, track)}`}
      unassignedLabel={getUnassignedLabel(sequence)}
      value={track.assignee_id}
      onAssign={(userId) => assignTrack(track.id, userId)}
    />
  );
  return (
    <Modal opened title={`Assign the tracks of ${sequence.name}`} size={640} onClose={onClose}>
      {tracksQuery.data ? (
        <Stack>
          <Group gap="xs" align="flex-end" wrap="nowrap">
            <MultiSelect
              label={`Share ${formatCount(unassignedTracks.length, "unassigned track")} among`}
              data={memberOptions}
              value={assigneeIds}
              onChange={setAssigneeIds}
              searchable
              flex={1}
            />
            <Button
              disabled={assigneeIds.length === 0 || unassignedTracks.length === 0}
              loading={distributeMutation.isPending}
              onClick={() => distributeMutation.mutate()}
            >
              Share out
            </Button>
          </Group>
          {distributeMutation.isPending && (
            <Progress size={3} value={100 * progress} aria-label="Shared out" />
          )}
          <DataTable
            label="Tracks"
            rows={tracksQuery.data}
            getRowKey={({ id }) => id}
            columns={[
              { title: "Track", getValue: (track) => formatTrackName(project, track) },
              {
                title: "State",
                getValue: ({ state }) => state,
                renderCell: ({ state }) => <TrackStateBadge state={state} />,
              },
              {
                title: "Assigned to",
                getValue: ({ assignee_id }) => assignee_id,
                renderCell: renderAssigneeSelect,
                width: 240,
              },
            ]}
          />
        </Stack>
      ) : (
        <QueryPlaceholder query={tracksQuery} subject="the tracks" />
      )}
    </Modal>
  );
}
