import { NativeSelect, TagsInput, TextInput } from "@mantine/core";
import { useState } from "react";
import { useLocation } from "wouter";
import { checkSession } from "../../session/session";
import { api, unwrapResponse } from "../../shared/api/client";
import type { Project } from "../../shared/api/types";
import { getProjectPath } from "../../shared/routes";
import { FormDialog } from "../../shared/ui/FormDialog";

export const ENGINE_LABELS: Record<Project["engine"], string> = {
  sam2: "SAM 2 with a learned head",
  fcn: "Plain network, which needs manual masks first",
};

export function NewProjectDialog({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [classes, setClasses] = useState(["car", "pedestrian"]);
  const createProject = async ({ name, engine }: Record<string, string>) => {
    const { id } = await unwrapResponse(
      api.POST("/api/projects", { body: { name, classes, engine: engine as Project["engine"] } }),
    );
    await checkSession();
    navigate(getProjectPath(id));
  };
  return (
    <FormDialog title="New project" submitLabel="Make the project" onSubmit={createProject} onClose={onClose}>
      <TextInput label="Name" name="name" autoComplete="off" required data-autofocus />
      <TagsInput
        label="Classes"
        description="Press Enter after each. They can be changed later"
        value={classes}
        onChange={setClasses}
      />
      <NativeSelect
        label="Mask engine"
        name="engine"
        data={Object.entries(ENGINE_LABELS).map(([value, label]) => ({ value, label }))}
      />
    </FormDialog>
  );
}
