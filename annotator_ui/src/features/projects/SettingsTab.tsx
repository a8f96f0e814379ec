import { Button, Card, Divider, Group, Stack, Text, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { projectsQuery, queryClient, refreshProject } from "../../shared/api/queries";
import type { Project, Schemas } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { sumReviewCounts } from "../../shared/components/ReviewProgress";
import { Form } from "../../shared/ui/Form";
import { formatCount } from "../../shared/ui/format";
import { showNotice } from "../../shared/ui/notifications";
import { Section } from "../../shared/ui/Section";
import { ClassList } from "./ClassList";
import { DeleteDialog } from "./DeleteDialog";

export function SettingsTab({ project }: { project: Project }) {
  const { id, name, archived } = project;
  const [, navigate] = useLocation();
  const [isDeleteDialogOpen, setDeleteDialogOpen] = useState(false);
  const updateProject = (fields: Schemas["ProjectChange"]) =>
    unwrapResponse(api.PATCH("/api/projects/{project_id}", { ...getProjectParams(id), body: fields }));
  const archiveMutation = useApiMutation(["project", id], () => updateProject({ archived: !archived }));
  const renameProject = async (fields: Record<string, string>) => {
    await updateProject({ name: fields.name });
    await refreshProject(id);
  };
  const deleteProject = async (confirmationText: string) => {
    await unwrapResponse(
      api.DELETE("/api/projects/{project_id}", {
        params: { path: { project_id: id }, query: { confirm: confirmationText } },
      }),
    );
    queryClient.removeQueries(projectsQuery);
    navigate("/");
    showNotice(`Deleted ${name}`);
  };
  const sequences = [...project.sequences, ...project.archived_sequences];
  return (
    <Stack gap="xl" maw={720}>
      <Section title="Name">
        <Form
          onSubmit={renameProject}
          renderButtons={(isSubmitting) => (
            <Group gap="xs">
              <TextInput
                key={name}
                name="name"
                aria-label="Project name"
                defaultValue={name}
                required
                flex={1}
              />
              <Button type="submit" variant="default" loading={isSubmitting}>
                Rename
              </Button>
            </Group>
          )}
        />
      </Section>
      <ClassList project={project} />
      <Section title="Archive or delete">
        <Card p={0}>
          <SettingRow description="An archived project can be read and exported, but not edited. Only its leads see it listed.">
            <Button
              variant="default"
              loading={archiveMutation.isPending}
              onClick={() => archiveMutation.mutate()}
            >
              {archived ? "Restore the project" : "Archive the project"}
            </Button>
          </SettingRow>
          <Divider color="dark.5" />
          <SettingRow description="Deleting removes its frames, masks, history, models and exports for good.">
            <Button variant="light" color="red" onClick={() => setDeleteDialogOpen(true)}>
              Delete the project
            </Button>
          </SettingRow>
        </Card>
      </Section>
      {isDeleteDialogOpen && (
        <DeleteDialog
          name={name}
          contents={`its ${formatCount(sequences.length, "sequence")} with ${formatCount(sumReviewCounts(sequences).manual, "manual mask")}, and its models and exports`}
          onDelete={deleteProject}
          onClose={() => setDeleteDialogOpen(false)}
        />
      )}
    </Stack>
  );
}

const SettingRow = ({ description, children }: { description: string; children: ReactNode }) => (
  <Group p="md" wrap="nowrap">
    <Text size="sm" c="dimmed" flex={1}>
      {description}
    </Text>
    {children}
  </Group>
);
