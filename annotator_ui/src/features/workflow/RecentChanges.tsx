import {
  ActionIcon,
  Anchor,
  Badge,
  Button,
  Modal,
  SegmentedControl,
  Table,
  Text,
  Tooltip,
} from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useHasRole } from "../../session/session";
import { formatTrackName } from "../../shared/annotations/names";
import { api, unwrapResponse } from "../../shared/api/client";
import type { Project, Schemas } from "../../shared/api/types";
import { getSequencePath } from "../../shared/routes";
import { formatCount, formatDateTime } from "../../shared/ui/format";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { describeAction, useRestoreDeletion } from "./deletions";

const PAGE_SIZE = 50;
const MAX_LISTED_TRACKS = 4;

interface RecentChangesProps {
  project: Project;
  sequence: { id: number; name: string };
}

/** Renders a button that opens the sequence's edit log, or nothing for annotators. */
export function RecentChangesButton(props: RecentChangesProps) {
  const [isOpen, setOpen] = useState(false);
  if (!useHasRole(props.project.id, "reviewer")) return null;
  const title = `Recent changes in ${props.sequence.name}`;
  return (
    <>
      <Tooltip label="Recent changes">
        <ActionIcon variant="subtle" color="gray" aria-label={title} onClick={() => setOpen(true)}>
          <History size={16} />
        </ActionIcon>
      </Tooltip>
      <Modal opened={isOpen} title={title} size={1100} onClose={() => setOpen(false)}>
        <EditList {...props} />
      </Modal>
    </>
  );
}

function EditList({ project, sequence }: RecentChangesProps) {
  const [filter, setFilter] = useState("All changes");
  const deletions_only = filter === "Deletions";
  const query = useInfiniteQuery({
    queryKey: ["project", project.id, "edits", sequence.id, deletions_only],
    queryFn: ({ pageParam: before_id }) => {
      const params = {
        path: { sequence_id: sequence.id },
        query: { deletions_only, before_id, limit: PAGE_SIZE },
      };
      return unwrapResponse(api.GET("/api/sequences/{sequence_id}/edits", { params }));
    },
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (edits) => edits.at(PAGE_SIZE - 1)?.id,
    gcTime: 0,
  });
  const restoreMutation = useRestoreDeletion(project.id);
  const edits = query.data?.pages.flat();
  return (
    <>
      <SegmentedControl
        size="xs"
        mb="sm"
        aria-label="Show"
        data={["All changes", "Deletions"]}
        value={filter}
        onChange={setFilter}
      />
      {!edits && <QueryPlaceholder query={query} subject="the changes" />}
      {edits?.length === 0 && (
        <Text size="sm" c="dimmed">
          {deletions_only ? "Nothing has been deleted." : "Nothing has been changed."}
        </Text>
      )}
      <Table aria-label="Changes">
        <Table.Tbody>
          {edits?.map((edit) => (
            <Table.Tr key={edit.id} h={42}>
              <Table.Td c="dimmed" w={180}>
                {formatDateTime(edit.created_at)}
              </Table.Td>
              <Table.Td w={140} style={{ overflowWrap: "anywhere" }}>
                {edit.author}
              </Table.Td>
              <Table.Td w={170} fw={edit.deletion === "deleted" ? 600 : undefined}>
                {describeAction(edit.action)}
              </Table.Td>
              <Table.Td>
                {edit.tracks.slice(0, MAX_LISTED_TRACKS).map((track) => (
                  <TrackSummary
                    key={track.track_id}
                    project={project}
                    sequence={sequence}
                    edit={edit}
                    track={track}
                  />
                ))}
                {edit.tracks.length > MAX_LISTED_TRACKS &&
                  `and ${formatCount(edit.tracks.length - MAX_LISTED_TRACKS, "more track")}`}
              </Table.Td>
              <Table.Td ta="right" c="dimmed" w={100}>
                {edit.deletion === "deleted" && (
                  <Button
                    size="xs"
                    variant="default"
                    disabled={restoreMutation.isPending}
                    onClick={() => restoreMutation.mutate(edit.id)}
                  >
                    Restore
                  </Button>
                )}
                {edit.deletion === "restored" && "Restored"}
                {edit.deletion === "undone" && "Undone"}
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {query.hasNextPage && (
        <Button
          fullWidth
          variant="subtle"
          color="gray"
          size="xs"
          loading={query.isFetchingNextPage}
          onClick={() => void query.fetchNextPage()}
        >
          Show earlier changes
        </Button>
      )}
    </>
  );
}

function TrackSummary({
  project,
  sequence,
  edit,
  track,
}: RecentChangesProps & { edit: Schemas["EditSummary"]; track: Schemas["EditedTrack"] }) {
  const { track_id, class_id, number, first_frame, last_frame } = track;
  const name =
    class_id === null || number === null ? "ignore region" : formatTrackName(project, { class_id, number });
  const frameRangeText =
    first_frame === last_frame ? `frame ${first_frame}` : `frames ${first_frame} to ${last_frame}`;
  const removalText = track.was_removed
    ? "track removed"
    : track.deleted_shape_count > 0 && `${formatCount(track.deleted_shape_count, "box", "boxes")} removed`;
  const details = [first_frame !== null && frameRangeText, edit.deletion && removalText].filter(Boolean);
  return (
    <div>
      <Anchor
        component={Link}
        size="sm"
        href={getSequencePath(sequence.id, { frame: first_frame ?? 0, trackId: track_id })}
      >
        {name}
      </Anchor>
      {details.map((detail) => `, ${detail}`).join("")}{" "}
      {track.was_approved && (
        <Badge variant="light" color="orange" tt="none" size="sm">
          Had been approved
        </Badge>
      )}
    </div>
  );
}
