import { Autocomplete, Group, NumberInput, SimpleGrid, TagsInput, TextInput } from "@mantine/core";
import { Clapperboard, Shapes } from "lucide-react";
import type { Schemas } from "../../shared/api/types";
import { LabelOptions, type LabelReadOptions } from "./LabelOptions";
import { SourcePicker } from "./SourcePicker";
import { getSourceName, type LocalSource } from "./upload";

export interface ImportForm {
  media: LocalSource | null;
  labels: LocalSource | null;
  project: string;
  sequence: string;
  classes: string[];
  /** This field and the next two are empty strings until the user enters a number. */
  firstFrame: number | string;
  lastFrame: number | string;
  frameStride: number | string;
  readOptions: LabelReadOptions;
}

interface SelectSourceStepProps {
  form: ImportForm;
  projects: readonly Schemas["ProjectView"][];
  onChange: (changes: Partial<ImportForm>) => void;
}

export function SelectSourceStep({ form, projects, onChange }: SelectSourceStepProps) {
  const existingProject = projects.find(({ name }) => name === form.project.trim());
  const renderFrameInput = (
    field: "firstFrame" | "lastFrame" | "frameStride",
    label: string,
    placeholder: string,
  ) => (
    <NumberInput
      label={label}
      placeholder={placeholder}
      min={field === "frameStride" ? 1 : 0}
      allowDecimal={false}
      disabled={!form.media}
      value={form[field]}
      onChange={(value) => onChange({ [field]: value })}
    />
  );
  return (
    <>
      <SourcePicker
        label="Footage"
        hint="Drop a video, a folder of images, a zip or a whole data set. Leave it out to add labels to a sequence."
        icon={Clapperboard}
        value={form.media}
        onChange={(media) =>
          onChange({ media, project: form.project || (Array.isArray(media) ? getSourceName(media) : "") })
        }
      />
      <SourcePicker
        label="Labels"
        hint="Optional: KITTI, MOT, MOTS, CVAT, DAVIS, YouTube-VIS, COCO, YOLO or labelme. A data set's own are found."
        icon={Shapes}
        value={form.labels}
        onChange={(labels) => onChange({ labels })}
      />
      <SimpleGrid cols={2} spacing="sm">
        <Autocomplete
          label="Project"
          required
          withAsterisk={false}
          placeholder="A new name, or an existing project"
          data={projects.map(({ name }) => name)}
          value={form.project}
          onChange={(project) => onChange({ project })}
        />
        <TextInput
          label="Sequence name"
          placeholder="As the files name it"
          value={form.sequence}
          onChange={({ target }) => onChange({ sequence: target.value })}
        />
      </SimpleGrid>
      {!existingProject && (
        <TagsInput
          label="Classes of the new project"
          description="Those that the labels name can be added in the next step."
          value={form.classes}
          onChange={(classes) => onChange({ classes })}
        />
      )}
      <Group grow gap="sm">
        {renderFrameInput("firstFrame", "First frame", "The start")}
        {renderFrameInput("lastFrame", "Last frame", "The end")}
        {renderFrameInput("frameStride", "Take every n-th frame", "1")}
      </Group>
      <LabelOptions value={form.readOptions} onChange={(readOptions) => onChange({ readOptions })} />
    </>
  );
}
