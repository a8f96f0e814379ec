import { Alert, Button, Card, Stack, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { partition, sumBy } from "es-toolkit";
import { Clapperboard, RefreshCw, Search, Upload } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useHasRole } from "../../session/session";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { isJobActive, isJobUnresolved } from "../../shared/api/jobs";
import { getPrelabelsQuery } from "../../shared/api/models";
import { getJobsQuery } from "../../shared/api/queries";
import type { Project } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { PrelabelButton } from "../../shared/components/PrelabelButton";
import { formatCount } from "../../shared/ui/format";
import { EmptyState } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { ProjectJobs } from "../jobs/ProjectJobs";
import { useJobs } from "../jobs/useJobs";
import { SequenceRow } from "./SequenceRow";

const PAGE_SIZE = 30;

export function SequencesTab({ project }: { project: Project }) {
  const { id, sequences, archived_sequences } = project;
  const isLead = useHasRole(id, "lead");
  const jobs = useJobs(id).filter((job) => isLead && isJobUnresolved(job));
  // Mask jobs start after every correction, so they are listed below the rows to avoid layout shifts.
  const [maskJobs, longJobs] = partition(jobs, (job) => job.track_id !== null || job.kind === "train_head");
  const [frameCount, trackCount] = [
    sumBy(sequences, (sequence) => sequence.frames),
    sumBy(sequences, (sequence) => sequence.tracks),
  ];
  return (
    <Stack gap="xl">
      {longJobs.length > 0 && (
        <Card>
          <ProjectJobs project={project} jobs={longJobs} />
        </Card>
      )}
      <Section
        title="Sequences"
        description={`${formatCount(sequences.length, "sequence")} · ${formatCount(frameCount, "frame")} · ${formatCount(trackCount, "track")}`}
        actions={isLead && !project.archived && <SequenceListActions project={project} />}
      >
        {isLead && <EmptyRunAlert projectId={id} />}
        <SequenceList project={project} />
        {sequences.length === 0 && (
          <EmptyState
            icon={Clapperboard}
            title="No sequences yet"
            text={isLead ? "Add a video or a folder of frames to begin." : "A lead adds them."}
          />
        )}
      </Section>
      {maskJobs.length > 0 && (
        <Section title="Jobs">
          <Card>
            <ProjectJobs project={project} jobs={maskJobs} />
          </Card>
        </Section>
      )}
      {isLead && archived_sequences.length > 0 && (
        <Section title="Archived" description="Kept, but not edited, queued, counted or exported.">
          {archived_sequences.map((sequence) => (
            <SequenceRow key={sequence.id} project={project} sequence={sequence} archived />
          ))}
        </Section>
      )}
    </Stack>
  );
}

/** Displays a warning if the last pre-labeling run created no tracks, which would otherwise go unnoticed. */
function EmptyRunAlert({ projectId }: { projectId: number }) {
  const {
    runs = [],
    waiting: unlabeledSequences = [],
    underway: runningSequences = [],
  } = useQuery(getPrelabelsQuery(projectId)).data ?? {};
  const lastRun = runs.at(0);
  if (
    !lastRun ||
    lastRun.undone ||
    lastRun.tracks > 0 ||
    unlabeledSequences.length === 0 ||
    runningSequences.length > 0
  )
    return null;
  return (
    <Alert color="yellow" py="xs" role="status">
      The last pre-labelling, with {lastRun.source}, made no tracks. Try another model, or map more of its
      labels to your classes.
    </Alert>
  );
}

function SequenceList({ project }: { project: Project }) {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const matchingSequences = project.sequences.filter(({ name }) =>
    name.toLowerCase().includes(search.trim().toLowerCase()),
  );
  return (
    <>
      {(project.sequences.length > 10 || search) && (
        <TextInput
          type="search"
          aria-label="Find a sequence"
          placeholder="Find a sequence"
          leftSection={<Search size={15} />}
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
      )}
      {matchingSequences.slice(0, limit).map((sequence) => (
        <SequenceRow key={sequence.id} project={project} sequence={sequence} />
      ))}
      {matchingSequences.length > limit && (
        <Button variant="default" onClick={() => setLimit(limit + PAGE_SIZE)}>
          Show more
        </Button>
      )}
    </>
  );
}

function SequenceListActions({ project: { id, name, sequences } }: { project: Project }) {
  const hasOutdatedMasks = sequences.some(
    ({ missing: missingCount, stale: staleCount }) => missingCount + staleCount > 0,
  );
  const isGenerating = useJobs(id).some((job) => job.kind === "generate_track" && isJobActive(job));
  const generateMutation = useApiMutation(getJobsQuery(id).queryKey, () =>
    unwrapResponse(
      api.POST("/api/projects/{project_id}/generate", {
        ...getProjectParams(id),
        body: { again: !hasOutdatedMasks },
      }),
    ),
  );
  return (
    <>
      {sequences.some(
        ({ missing: missingCount, unreviewed: unreviewedCount }) => missingCount + unreviewedCount > 0,
      ) && (
        <Button
          variant="default"
          leftSection={<RefreshCw size={15} />}
          disabled={isGenerating}
          loading={generateMutation.isPending}
          onClick={() => generateMutation.mutate()}
        >
          {hasOutdatedMasks ? "Generate masks" : "Remake unreviewed masks"}
        </Button>
      )}
      <Button
        component={Link}
        href={`/import?${new URLSearchParams({ project: name })}`}
        variant={sequences.length > 0 ? "default" : "filled"}
        leftSection={<Upload size={15} />}
      >
        Add a sequence
      </Button>
      <PrelabelButton projectId={id} />
    </>
  );
}
