import { ActionIcon, Button, Card, NativeSelect, Table, TextInput, Tooltip } from "@mantine/core";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Project, Schemas } from "../../shared/api/types";
import { Section } from "../../shared/ui/Section";
import { ClassChangeDialog } from "./ClassChangeDialog";

const ClassNameInput = ({ name }: { name?: string }) => (
  <TextInput label="Class name" name="name" defaultValue={name} autoComplete="off" required data-autofocus />
);

export function ClassList({ project }: { project: Project }) {
  const [isAddDialogOpen, setAddDialogOpen] = useState(false);
  const addClass = ({ name }: Schemas["ClassChange"]) =>
    unwrapResponse(
      api.POST("/api/projects/{project_id}/classes", {
        ...getProjectParams(project.id),
        body: { name: name! },
      }),
    );
  return (
    <Section
      title="Classes"
      description="Open editors get a change at once."
      actions={
        <Button variant="default" leftSection={<Plus size={15} />} onClick={() => setAddDialogOpen(true)}>
          Add a class
        </Button>
      }
    >
      <Card p={0}>
        <Table horizontalSpacing="md">
          <Table.Tbody>
            {project.classes.map((objectClass) => (
              <ClassRow key={objectClass.id} project={project} objectClass={objectClass} />
            ))}
          </Table.Tbody>
        </Table>
      </Card>
      {isAddDialogOpen && (
        <ClassChangeDialog
          projectId={project.id}
          title="Add a class"
          submitLabel="Add"
          parseFields={({ name }) => ({ name })}
          applyChange={addClass}
          onClose={() => setAddDialogOpen(false)}
        >
          <ClassNameInput />
        </ClassChangeDialog>
      )}
    </Section>
  );
}

function ClassRow({
  project,
  objectClass: { id, name, number },
}: {
  project: Project;
  objectClass: Schemas["ClassView"];
}) {
  const [dialog, setDialog] = useState<"rename" | "remove" | null>(null);
  const otherClasses = project.classes.filter((objectClass) => objectClass.id !== id);
  const path = { class_id: id };
  const renameClass = ({ name }: Schemas["ClassChange"]) =>
    unwrapResponse(api.PATCH("/api/classes/{class_id}", { params: { path }, body: { name: name! } }));
  const removeClass = ({ into: targetClassId }: Schemas["ClassChange"]) =>
    unwrapResponse(
      api.DELETE("/api/classes/{class_id}", { params: { path, query: { into: targetClassId } } }),
    );
  const actions = [
    { dialog: "rename", label: `Rename ${name}`, Icon: Pencil, disabled: false },
    { dialog: "remove", label: `Remove ${name}`, Icon: Trash2, disabled: otherClasses.length === 0 },
  ] as const;
  return (
    <Table.Tr>
      <Table.Td fw={500}>{name}</Table.Td>
      <Table.Td c="dimmed">Class {number} in KITTI MOTS</Table.Td>
      <Table.Td ta="right">
        {actions.map(({ dialog, label, Icon, disabled }) => (
          <Tooltip key={dialog} label={label}>
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={label}
              disabled={disabled}
              onClick={() => setDialog(dialog)}
            >
              <Icon size={15} />
            </ActionIcon>
          </Tooltip>
        ))}
        {dialog === "rename" && (
          <ClassChangeDialog
            projectId={project.id}
            title={`Rename ${name}`}
            submitLabel="Rename"
            parseFields={({ name }) => ({ class_id: id, name })}
            applyChange={renameClass}
            onClose={() => setDialog(null)}
          >
            <ClassNameInput name={name} />
          </ClassChangeDialog>
        )}
        {dialog === "remove" && (
          <ClassChangeDialog
            projectId={project.id}
            title={`Remove the class ${name}?`}
            submitLabel="Remove"
            isDestructive
            parseFields={({ into: targetClassId }) => ({
              class_id: id,
              into: Number(targetClassId) || undefined,
            })}
            applyChange={removeClass}
            onClose={() => setDialog(null)}
          >
            <NativeSelect
              name="into"
              label="Move its tracks into"
              description="No track is deleted, and approvals are kept"
              data={[
                { value: "", label: "It has no tracks" },
                ...otherClasses.map(({ id, name }) => ({ value: String(id), label: name })),
              ]}
            />
          </ClassChangeDialog>
        )}
      </Table.Td>
    </Table.Tr>
  );
}
