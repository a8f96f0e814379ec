import { Button, Container, Group, Stack, Title } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";
import { useSearchParams } from "wouter";
import { PageLayout } from "../../layout/PageLayout";
import { checkSession, hasRole, useAccount } from "../../session/session";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { fetchJob } from "../../shared/api/jobs";
import { projectsQuery, queryClient } from "../../shared/api/queries";
import type { Job, Schemas } from "../../shared/api/types";
import { buildClassMap } from "./ClassMapping";
import type { ImportReport } from "./ImportPreview";
import { ImportSummary } from "./ImportSummary";
import { type ImportForm, SelectSourceStep } from "./SelectSourceStep";
import { type TaskSteps, useUploadTask } from "./useUploadTask";
import { getClassesToAdd, getDefaultSettings, type ImportSettings, ValidateStep } from "./ValidateStep";

/** The result of a dry run, which reads the files and stores nothing. */
interface DryRunResult {
  projectId: number;
  projectClasses: string[];
  request: Schemas["NewImport"];
  report: ImportReport;
}

const startImport = (projectId: number, request: Schemas["NewImport"]) =>
  unwrapResponse(
    api.POST("/api/projects/{project_id}/imports", { ...getProjectParams(projectId), body: request }),
  );

const fetchImportReport = ({ id }: Job) =>
  unwrapResponse(api.GET("/api/jobs/{job_id}/import-report", { params: { path: { job_id: id } } }));

/** Returns the named project, or creates a draft. A draft becomes a project only when its import succeeds. */
async function findProjectOrCreateDraft({ project, classes }: ImportForm) {
  const name = project.trim();
  const existingProject = (await queryClient.fetchQuery(projectsQuery)).find(
    (candidate) => candidate.name === name,
  );
  return existingProject ?? unwrapResponse(api.POST("/api/project-drafts", { body: { name, classes } }));
}

/** Returns true for a single new sequence with no labels and no notes, which has no settings to confirm. */
const canSkipValidation = ({ sequences = [], classes = [], notes = [] }: ImportReport) =>
  sequences.length === 1 && !sequences[0].id && classes.length + notes.length === 0;

export function ImportPage() {
  const account = useAccount();
  const projects = (useQuery(projectsQuery).data ?? []).filter(({ id }) => hasRole(account, id, "lead"));
  const [searchParams, setSearchParams] = useSearchParams();
  const [form, setForm] = useSetState<ImportForm>({
    media: null,
    labels: null,
    project: searchParams.get("project") ?? "",
    sequence: "",
    classes: ["car", "pedestrian"],
    firstFrame: "",
    lastFrame: "",
    frameStride: "",
    readOptions: {},
  });
  const [dryRun, setDryRun] = useState<DryRunResult | null>(null);
  const [settings, setSettings] = useSetState(getDefaultSettings({}));
  const [report, setReport] = useState<ImportReport | null>(null);
  const task = useUploadTask("Nothing was imported");

  /**
   * Waits for the import job. Its id is kept in the URL, so that a reload restores its progress or its
   * report.
   */
  const waitForImport = async (steps: TaskSteps, startJob: () => Promise<Job>) => {
    const job = await steps.runJob(async () => {
      const startedJob = await startJob();
      setSearchParams({ project: form.project, job: String(startedJob.id) }, { replace: true });
      return startedJob;
    });
    await Promise.all([checkSession(), queryClient.invalidateQueries(projectsQuery)]);
    setReport(await fetchImportReport(job));
  };
  const resumeJobFromUrl = useEffectEvent(() => {
    const id = Number(searchParams.get("job"));
    if (id) task.startTask((steps) => waitForImport(steps, () => fetchJob(id)));
  });
  useEffect(() => resumeJobFromUrl(), []);

  const commitImport = (
    steps: TaskSteps,
    { projectId, projectClasses, request }: DryRunResult,
    importSettings: ImportSettings,
  ) =>
    waitForImport(steps, () =>
      startImport(projectId, {
        ...request,
        proposals: importSettings.proposals,
        replace: importSettings.onConflict === "replace",
        as_new_tracks: importSettings.onConflict === "as_new_tracks",
        class_map: buildClassMap(importSettings.classes),
        added_classes: getClassesToAdd(importSettings.classes, projectClasses),
      }),
    );

  const startDryRun = () =>
    task.startTask(async (steps) => {
      const { id: projectId, classes } = await findProjectOrCreateDraft(form);
      const request = {
        footage: await steps.uploadFiles(projectId, form.media),
        labels: await steps.uploadFiles(projectId, form.labels),
        sequence: form.sequence.trim() || null,
        first: Number(form.firstFrame),
        last: form.lastFrame === "" ? null : Number(form.lastFrame),
        every: Number(form.frameStride) || 1,
        ...form.readOptions,
      };
      const job = await steps.runJob(() => startImport(projectId, { ...request, only_look: true }));
      const dryRunReport = await fetchImportReport(job);
      const dryRunResult = {
        projectId,
        projectClasses: classes.map(({ name }) => name),
        request,
        report: dryRunReport,
      };
      if (canSkipValidation(dryRunReport))
        return task.startTask((nextSteps) =>
          commitImport(nextSteps, dryRunResult, getDefaultSettings(dryRunReport)),
        );
      setSettings(getDefaultSettings(dryRunReport));
      setDryRun(dryRunResult);
    });

  /**
   * Discards a stopped import. It can only be resumed with its original settings, so any change to the form
   * calls this.
   */
  const discardStoppedImport = () => {
    task.resetTask();
    if (searchParams.has("job")) setSearchParams({ project: form.project }, { replace: true });
  };

  return (
    <PageLayout title="Import">
      <Container size={720} p={0}>
        {report ? (
          <ImportSummary report={report} />
        ) : (
          <Stack
            component="form"
            onSubmit={(event) => {
              event.preventDefault();
              if (dryRun) task.startTask((steps) => commitImport(steps, dryRun, settings));
              else startDryRun();
            }}
          >
            <Title size="h2">{dryRun ? "Check what was found" : "Import"}</Title>
            <Stack gap="sm" inert={task.isRunning}>
              {dryRun ? (
                <ValidateStep
                  report={dryRun.report}
                  projectClasses={dryRun.projectClasses}
                  settings={settings}
                  onChange={(changes) => {
                    discardStoppedImport();
                    setSettings(changes);
                  }}
                />
              ) : (
                <SelectSourceStep
                  form={form}
                  projects={projects}
                  onChange={(changes) => {
                    discardStoppedImport();
                    setForm(changes);
                  }}
                />
              )}
            </Stack>
            {task.statusElement}
            <Group justify="flex-end">
              {dryRun && (
                <Button
                  variant="default"
                  disabled={task.isRunning}
                  onClick={() => {
                    setDryRun(null);
                    discardStoppedImport();
                  }}
                >
                  Back
                </Button>
              )}
              <Button type="submit" loading={task.isRunning} disabled={!form.media && !form.labels}>
                {dryRun ? "Import" : "Continue"}
              </Button>
            </Group>
          </Stack>
        )}
      </Container>
    </PageLayout>
  );
}
