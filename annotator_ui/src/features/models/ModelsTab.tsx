import { Button, Card, FileButton, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { GraduationCap, Upload } from "lucide-react";
import { useState } from "react";
import { isJobActive, isJobUnresolved } from "../../shared/api/jobs";
import { getModelsQuery, uploadModel } from "../../shared/api/models";
import type { Job, Project } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { ProjectJobs } from "../jobs/ProjectJobs";
import { useJobs } from "../jobs/useJobs";
import { ModelCard } from "./ModelCard";
import { PrelabelRuns } from "./PrelabelRuns";
import { TrackerCard } from "./TrackerCard";
import { TrainDialog } from "./TrainDialog";

const MODEL_JOB_KINDS: Job["kind"][] = ["prelabel", "link", "train_trackrcnn", "train_tracker"];

export function ModelsTab({ project }: { project: Project }) {
  const jobs = useJobs(project.id).filter(
    (job) => MODEL_JOB_KINDS.includes(job.kind) && isJobUnresolved(job),
  );
  const modelsQuery = useQuery({
    ...getModelsQuery(project.id),
    refetchInterval: jobs.some(isJobActive) && 1500,
  });
  const uploadMutation = useApiMutation(["project", project.id], (file: File) =>
    uploadModel(project.id, file),
  );
  const [isTrainDialogOpen, setTrainDialogOpen] = useState(false);
  if (!modelsQuery.data) return <QueryPlaceholder query={modelsQuery} subject="the models" />;
  return (
    <Stack gap="xl">
      {jobs.length > 0 && (
        <Card>
          <ProjectJobs project={project} jobs={jobs} />
        </Card>
      )}
      <PrelabelRuns project={project} />
      <Section
        title="Trained models"
        description="TrackR-CNN learns from the manual and approved masks. It takes over once it beats the detector."
        actions={
          <>
            <FileButton
              key={uploadMutation.submittedAt}
              accept=".safetensors"
              onChange={(file) => file && uploadMutation.mutate(file)}
            >
              {(props) => (
                <Button
                  variant="default"
                  leftSection={<Upload size={15} />}
                  loading={uploadMutation.isPending}
                  {...props}
                >
                  Upload
                </Button>
              )}
            </FileButton>
            <Button
              variant="default"
              leftSection={<GraduationCap size={15} />}
              onClick={() => setTrainDialogOpen(true)}
            >
              Train TrackR-CNN
            </Button>
          </>
        }
      >
        {modelsQuery.data.map((model, index) => (
          <ModelCard key={model.id} projectId={project.id} model={model} isInitiallyOpen={index === 0} />
        ))}
        {modelsQuery.data.length === 0 && (
          <Card>
            <Text size="sm" c="dimmed">
              None yet. Pre-label a sequence, approve or fix its masks, and then train.
            </Text>
          </Card>
        )}
      </Section>
      <TrackerCard project={project} />
      {isTrainDialogOpen && (
        <TrainDialog
          projectId={project.id}
          models={modelsQuery.data}
          onClose={() => setTrainDialogOpen(false)}
        />
      )}
    </Stack>
  );
}
