import { Button, Card, Group, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { useState } from "react";
import { api, unwrapResponse } from "../../shared/api/client";
import { getPrelabelsQuery } from "../../shared/api/models";
import { refreshProject } from "../../shared/api/queries";
import type { Project, Schemas } from "../../shared/api/types";
import { PrelabelButton } from "../../shared/components/PrelabelButton";
import { formatCount, formatDateTime } from "../../shared/ui/format";
import { FormDialog } from "../../shared/ui/FormDialog";
import { showNotice } from "../../shared/ui/notifications";
import { Section } from "../../shared/ui/Section";

type PrelabelRun = Schemas["PrelabelRunView"];

export function PrelabelRuns({ project: { id } }: { project: Project }) {
  const { data } = useQuery(getPrelabelsQuery(id));
  const [runToUndo, setRunToUndo] = useState<PrelabelRun>();
  if (!data) return null;
  const { waiting: unlabeledSequences, underway: runningSequences, runs } = data;
  return (
    <Section
      title="Pre-labels"
      description={
        unlabeledSequences.length > 0
          ? `Get tracked masks to correct, for ${formatCount(unlabeledSequences.length, "sequence")} without tracks.`
          : runningSequences.length > 0
            ? `${formatCount(runningSequences.length, "sequence")} under way.`
            : "For sequences without tracks. Add one, or undo a run to label its sequences again."
      }
      actions={<PrelabelButton projectId={id} />}
    >
      {runs.length > 0 && (
        <Card>
          <Stack gap="xs" role="list" aria-label="Runs">
            {runs.map((run) => (
              <Group
                key={run.id}
                role="listitem"
                wrap="nowrap"
                mih={30}
                c={run.undone ? "dimmed" : undefined}
              >
                <Text size="sm" fw={500} truncate>
                  Run {run.id}: {run.source}
                </Text>
                <Text size="sm" c="dimmed" flex={1}>
                  {run.undone
                    ? `undone${run.tracks > 0 ? `, but for ${formatCount(run.tracks, "track")} with people's work` : ""}`
                    : `${formatCount(run.tracks, "track")} in ${formatCount(run.sequences, "sequence")}`}
                </Text>
                <Text size="xs" c="dimmed">
                  {formatDateTime(run.created_at)}
                </Text>
                {!run.undone && (
                  <Button
                    size="xs"
                    variant="default"
                    leftSection={<Undo2 size={14} />}
                    onClick={() => setRunToUndo(run)}
                  >
                    Undo
                  </Button>
                )}
              </Group>
            ))}
          </Stack>
        </Card>
      )}
      {runToUndo && <UndoRunDialog id={id} run={runToUndo} onClose={() => setRunToUndo(undefined)} />}
    </Section>
  );
}

function UndoRunDialog({ id, run, onClose }: { id: number; run: PrelabelRun; onClose: () => void }) {
  async function undoRun() {
    const params = { path: { run_id: run.id } };
    const { removed_tracks, kept_tracks } = await unwrapResponse(
      api.POST("/api/prelabels/{run_id}/undo", { params }),
    );
    showNotice(
      `Removed ${formatCount(removed_tracks, "track")}, and kept ${kept_tracks} that people have worked on`,
    );
    await refreshProject(id);
  }
  return (
    <FormDialog
      title={`Undo run ${run.id}`}
      submitLabel="Remove its tracks"
      isDestructive
      onSubmit={undoRun}
      onClose={onClose}
    >
      <Text size="sm">A track that anybody has fixed, approved, edited or commented on stays as it is.</Text>
    </FormDialog>
  );
}
