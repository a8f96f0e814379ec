import { Autocomplete, TextInput } from "@mantine/core";
import { Target } from "lucide-react";
import { useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Project } from "../../shared/api/types";
import { LabelOptions, type LabelReadOptions } from "../imports/LabelOptions";
import { SourcePicker } from "../imports/SourcePicker";
import { getRelativePath, getSourceName, type LocalSource } from "../imports/upload";
import type { TaskSteps } from "../imports/useUploadTask";
import { TaskDialog } from "./TaskDialog";

export function NewReferenceDialog({ project, onClose }: { project: Project; onClose: () => void }) {
  const [source, setSource] = useState<LocalSource | null>(null);
  const [name, setName] = useState("");
  const [sequence, setSequence] = useState("");
  const [readOptions, setReadOptions] = useState<LabelReadOptions>({});
  const defaultName = source ? getSourceName(source) : "";
  const sequenceNames = project.sequences.map((candidate) => candidate.name);
  // A text file contains one sequence, which only the file name identifies.
  const isTable =
    Array.isArray(source) && source.length === 1 && /\.(txt|csv)$/i.test(getRelativePath(source[0] as File));
  const needsSequenceName = isTable && sequenceNames.length > 0 && !sequenceNames.includes(defaultName);
  // Any file name other than MOTChallenge's "gt" could refer to another sequence.
  const isOnlySequence =
    needsSequenceName && sequenceNames.length === 1 && defaultName.toLowerCase() === "gt";
  const sequenceName = sequence.trim() || (isOnlySequence ? sequenceNames[0] : "");

  async function addReference({ uploadFiles, runJob }: TaskSteps) {
    const labels = (await uploadFiles(project.id, source))!;
    const reference = {
      labels,
      name: name.trim() || defaultName,
      sequence: sequenceName || null,
      ...readOptions,
    };
    await runJob(() =>
      unwrapResponse(
        api.POST("/api/projects/{project_id}/references", {
          ...getProjectParams(project.id),
          body: reference,
        }),
      ),
    );
    onClose();
  }

  return (
    <TaskDialog
      title="Add a reference"
      submitLabel="Add"
      disabled={!source || (needsSequenceName && !sequenceName)}
      runSteps={addReference}
      onClose={onClose}
    >
      <SourcePicker
        label="Ground truth"
        hint="A file, a folder or a zip, in any format that can be imported."
        icon={Target}
        value={source}
        onChange={setSource}
      />
      <TextInput
        label="Name"
        placeholder={defaultName}
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <Autocomplete
        label="Sequence"
        description={
          needsSequenceName
            ? "Which sequence does this file label?"
            : "Only for the labels of one sequence, where the file is not named after it."
        }
        placeholder={sequenceName || (needsSequenceName ? "Choose one" : "As the files name it")}
        data={sequenceNames}
        limit={50}
        value={sequence}
        onChange={setSequence}
      />
      <LabelOptions value={readOptions} onChange={setReadOptions} />
    </TaskDialog>
  );
}
