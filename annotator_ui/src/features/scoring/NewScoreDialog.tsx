import { Autocomplete, Checkbox, NativeSelect, SegmentedControl, TagsInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { Shapes } from "lucide-react";
import { useLocation } from "wouter";
import { outbox } from "../../outbox/appOutbox";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Project, Schemas } from "../../shared/api/types";
import { getProjectPath } from "../../shared/routes";
import { buildClassMap, ClassMapping, type MappedClass } from "../imports/ClassMapping";
import { LabelOptions, type LabelReadOptions } from "../imports/LabelOptions";
import { SourcePicker } from "../imports/SourcePicker";
import { getSourceName, type LocalSource } from "../imports/upload";
import type { TaskSteps } from "../imports/useUploadTask";
import type { Reference } from "./queries";
import { TaskDialog } from "./TaskDialog";

type FrameSelection = NonNullable<Schemas["NewScore"]["frames"]>;

interface ScoreForm {
  subject: string;
  source: LocalSource | null;
  readOptions: LabelReadOptions;
  matchesTies: boolean;
  boxes: boolean;
  frames: FrameSelection;
  sequence: string;
  renames: string[];
  unmappedClasses: MappedClass[];
}

const FRAME_SELECTIONS: { value: FrameSelection; label: string }[] = [
  { value: "auto", label: "Those that the reference covers" },
  { value: "labelled", label: "Only those in which the reference has an object" },
  { value: "all", label: "All: a frame without reference labels is empty" },
];

/** Splits `text`, of the form `FROM=TO`, at its first equals sign. */
function parseRename(text: string): [string, string] {
  const [oldName, ...newNameParts] = text.split("=");
  return [oldName.trim(), newNameParts.join("=").trim()];
}

export function NewScoreDialog({
  project,
  reference,
  onClose,
}: {
  project: Project;
  reference: Reference;
  onClose: () => void;
}) {
  const [, navigate] = useLocation();
  const projectClassNames = project.classes.map(({ name }) => name.toLowerCase());
  const [form, setForm] = useSetState<ScoreForm>({
    subject: "project",
    source: null,
    readOptions: {},
    matchesTies: false,
    boxes: false,
    frames: FRAME_SELECTIONS[0].value,
    sequence: "",
    renames: [],
    unmappedClasses: Object.entries(reference.contents.classes)
      .filter(([name]) => !projectClassNames.includes(name))
      .map(([name, count]) => ({ name, count, target: name })),
  });
  const isUpload = form.subject === "upload";
  const malformedRename = form.renames.find((text) => !text.includes("="));
  const getTargetOptions = ({ name }: MappedClass) => [
    { value: name, label: "A class of its own" },
    ...projectClassNames.map((value) => ({ value, label: value })),
    { value: "", label: "Not scored" },
  ];

  async function startScoring({ uploadFiles, runJob }: TaskSteps) {
    await outbox.waitUntilDrained();
    const request = {
      reference_id: reference.id,
      rule: form.matchesTies ? ("trackeval" as const) : ("paper" as const),
      boxes: form.boxes,
      frames: form.frames,
      sequence: form.sequence.trim() || null,
      class_map: {
        ...buildClassMap(isUpload ? [] : form.unmappedClasses.filter(({ name, target }) => name !== target)),
        ...Object.fromEntries(form.renames.map(parseRename)),
      },
      ...(isUpload && {
        results: await uploadFiles(project.id, form.source),
        name: getSourceName(form.source!),
        ...form.readOptions,
      }),
    };
    const { result } = await runJob(() =>
      unwrapResponse(
        api.POST("/api/projects/{project_id}/scores", { ...getProjectParams(project.id), body: request }),
      ),
    );
    navigate(getProjectPath(project.id, "scores", Number(result?.score_id)));
  }

  return (
    <TaskDialog
      title={`Score against ${reference.name}`}
      submitLabel="Score"
      disabled={(isUpload && !form.source) || malformedRename !== undefined}
      runSteps={startScoring}
      onClose={onClose}
    >
      <SegmentedControl
        data={[
          { value: "project", label: "This project, as it is now" },
          { value: "upload", label: "A file of results" },
        ]}
        value={form.subject}
        onChange={(subject) => setForm({ subject })}
      />
      {isUpload && (
        <SourcePicker
          label="Results"
          hint="A file, a folder or a zip, such as a tracker's output."
          icon={Shapes}
          value={form.source}
          onChange={(source) => setForm({ source })}
        />
      )}
      {isUpload && (
        <LabelOptions value={form.readOptions} onChange={(readOptions) => setForm({ readOptions })} />
      )}
      {!isUpload && form.unmappedClasses.length > 0 && (
        <ClassMapping
          rows={form.unmappedClasses}
          getTargetOptions={getTargetOptions}
          onChange={(unmappedClasses) => setForm({ unmappedClasses })}
        />
      )}
      <TagsInput
        label="Rename classes"
        description="On both sides. Write person=pedestrian, or bicycle= to leave a class out."
        error={malformedRename && `${malformedRename} needs an equals sign`}
        value={form.renames}
        onChange={(renames) => setForm({ renames })}
      />
      <NativeSelect
        label="Frames"
        data={FRAME_SELECTIONS}
        value={form.frames}
        onChange={({ target }) => setForm({ frames: target.value as FrameSelection })}
      />
      {reference.contents.sequences.length === 1 && (
        <Autocomplete
          label="Sequence"
          description="Which sequence the reference labels, if its name is wrong."
          placeholder={reference.contents.sequences[0][0]}
          data={project.sequences.map(({ name }) => name)}
          limit={50}
          value={form.sequence}
          onChange={(sequence) => setForm({ sequence })}
        />
      )}
      {reference.contents.has_masks && (
        <>
          <Checkbox
            label="Score boxes instead of masks"
            checked={form.boxes}
            onChange={({ target }) => setForm({ boxes: target.checked })}
          />
          <Checkbox
            label="An IoU of exactly 0.5 is a match, as in TrackEval. The MOTS paper needs more."
            disabled={form.boxes}
            checked={form.matchesTies || form.boxes}
            onChange={({ target }) => setForm({ matchesTies: target.checked })}
          />
        </>
      )}
    </TaskDialog>
  );
}
