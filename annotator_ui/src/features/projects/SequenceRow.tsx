import { Anchor, Badge, Button, Card, Group, Menu, SegmentedControl, Text, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Archive, ArchiveRestore, ChevronRight, Pencil, Trash2, Users } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useHasRole } from "../../session/session";
import { assignSequence } from "../../shared/api/assignments";
import { api, getSequenceParams, unwrapResponse } from "../../shared/api/client";
import { getPrelabelsQuery } from "../../shared/api/models";
import { getMembersQuery, refreshProject } from "../../shared/api/queries";
import type { Project, Schemas } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { ReviewProgress } from "../../shared/components/ReviewProgress";
import { getSequencePath } from "../../shared/routes";
import { formatCount } from "../../shared/ui/format";
import { FormDialog } from "../../shared/ui/FormDialog";
import { OverflowMenu } from "../../shared/ui/OverflowMenu";
import { UserLabel } from "../../shared/ui/UserLabel";
import { AssigneeSelect, AssignTracksDialog } from "../workflow/AssigneeControls";
import { RecentChangesButton } from "../workflow/RecentChanges";
import { DeleteDialog } from "./DeleteDialog";
import styles from "./projects.module.css";
import { SequenceThumbnail } from "./SequenceThumbnail";

interface SequenceRowProps {
  project: Project;
  sequence: Schemas["SequenceStatus"];
  archived?: boolean;
}

export function SequenceRow(props: SequenceRowProps) {
  const { project, sequence, archived } = props;
  const { id, name, frames: frameCount, tracks: trackCount, width, height, split, assignee_id } = sequence;
  const isLead = useHasRole(project.id, "lead");
  const note = usePrelabelNote(props);
  const assignee = useQuery(getMembersQuery(project.id)).data?.find((member) => member.id === assignee_id);
  return (
    <Card className={styles.sequence} role="group" aria-label={name} data-archived={archived}>
      <SequenceThumbnail sequenceId={id} height={84} />
      <div>
        <Anchor component={Link} href={getSequencePath(id)} c="inherit" fw={600} truncate display="block">
          {name}
        </Anchor>
        <Text size="xs" c="dimmed">
          {formatCount(frameCount, "frame")} · {formatCount(trackCount, "track")} · {width}×{height}
        </Text>
        {trackCount > 0 && note && (
          <Text size="xs" c="yellow.4">
            {note}
          </Text>
        )}
      </div>
      {trackCount > 0 ? (
        <ReviewProgress counts={sequence} />
      ) : (
        <Text size="sm" c="dimmed">
          {note ?? "No objects yet"}
        </Text>
      )}
      <Group gap="xs" wrap="nowrap">
        <RecentChangesButton project={project} sequence={sequence} />
        {isLead ? (
          <SequenceLeadControls {...props} />
        ) : (
          <>
            <Group w={180} justify="flex-end">
              {assignee && <UserLabel name={assignee.name} />}
            </Group>
            <Badge variant="default" tt="none" fw={500} w={52}>
              {split}
            </Badge>
            <OpenSequenceButton id={id} />
          </>
        )}
      </Group>
    </Card>
  );
}

/** Returns the sequence's pre-labeling status from the query cache, which is filled only for leads. */
function usePrelabelNote({
  project,
  sequence: { name, tracks: trackCount },
}: SequenceRowProps): string | undefined {
  const prelabels = useQuery({ ...getPrelabelsQuery(project.id), enabled: false }).data;
  if (prelabels?.underway.includes(name)) return "Being pre-labelled";
  if (trackCount > 0 && prelabels?.waiting.includes(name))
    return "Pre-labelled only in part. Pre-label finishes it";
}

const OpenSequenceButton = ({ id }: { id: number }) => (
  <Button component={Link} href={getSequencePath(id)} size="xs" rightSection={<ChevronRight size={14} />}>
    Open
  </Button>
);

function SequenceLeadControls({ project, sequence, archived }: SequenceRowProps) {
  const { id, name, frames: frameCount, tracks: trackCount, manual: manualCount } = sequence;
  const [dialog, setDialog] = useState<"assign" | "rename" | "delete" | null>(null);
  const updateSequence = (fields: Schemas["SequenceChange"]) =>
    unwrapResponse(api.PATCH("/api/sequences/{sequence_id}", { ...getSequenceParams(id), body: fields }));
  const updateMutation = useApiMutation(["project", project.id], updateSequence);
  const deleteSequence = async (confirmationText: string) => {
    await unwrapResponse(
      api.DELETE("/api/sequences/{sequence_id}", {
        params: { path: { sequence_id: id }, query: { confirm: confirmationText } },
      }),
    );
    await refreshProject(project.id);
  };
  return (
    <>
      {archived ? (
        <Button
          size="xs"
          variant="default"
          leftSection={<ArchiveRestore size={14} />}
          onClick={() => updateMutation.mutate({ archived: false })}
        >
          Restore
        </Button>
      ) : (
        <>
          <div style={{ width: 140 }}>
            <AssigneeSelect
              projectId={project.id}
              label={`Assignee of ${name}`}
              unassignedLabel="Shared queue"
              value={sequence.assignee_id}
              onAssign={(userId) => assignSequence(id, userId)}
            />
          </div>
          <SegmentedControl<Schemas["SequenceStatus"]["split"]>
            size="xs"
            aria-label={`Split of ${name}`}
            data={["train", "val"]}
            value={(updateMutation.isPending && updateMutation.variables.split) || sequence.split}
            onChange={(split) => updateMutation.mutate({ split })}
          />
          <OpenSequenceButton id={id} />
        </>
      )}
      <OverflowMenu label={`Actions for ${name}`} width={200}>
        {!archived && (
          <>
            <Menu.Item leftSection={<Users size={15} />} onClick={() => setDialog("assign")}>
              Assign tracks
            </Menu.Item>
            <Menu.Item leftSection={<Pencil size={15} />} onClick={() => setDialog("rename")}>
              Rename
            </Menu.Item>
            <Menu.Item
              leftSection={<Archive size={15} />}
              onClick={() => updateMutation.mutate({ archived: true })}
            >
              Archive
            </Menu.Item>
          </>
        )}
        <Menu.Item leftSection={<Trash2 size={15} />} color="red.4" onClick={() => setDialog("delete")}>
          Delete
        </Menu.Item>
      </OverflowMenu>
      {dialog === "assign" && (
        <AssignTracksDialog project={project} sequence={sequence} onClose={() => setDialog(null)} />
      )}
      {dialog === "rename" && (
        <FormDialog
          title={`Rename ${name}`}
          submitLabel="Rename"
          onSubmit={(fields) => updateSequence(fields).then(() => refreshProject(project.id))}
          onClose={() => setDialog(null)}
        >
          <TextInput
            label="Sequence name"
            description="Exports use it, and references find the sequence by it"
            name="name"
            defaultValue={name}
            autoComplete="off"
            required
            data-autofocus
          />
        </FormDialog>
      )}
      {dialog === "delete" && (
        <DeleteDialog
          name={name}
          contents={`its ${formatCount(frameCount, "frame")}, ${formatCount(trackCount, "track")} and ${formatCount(manualCount, "manual mask")}`}
          onDelete={deleteSequence}
          onClose={() => setDialog(null)}
        />
      )}
    </>
  );
}
