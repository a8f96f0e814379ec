import { Button, type ButtonProps, NativeSelect, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../api/client";
import { getModelsQuery, getPrelabelsQuery, type Model } from "../api/models";
import { refreshProject } from "../api/queries";
import { FormDialog } from "../ui/FormDialog";

const DETECTOR = "detector";

interface PrelabelButtonProps extends ButtonProps {
  projectId: number;
  /** The name of the sequence that the dialog preselects. */
  sequence?: string;
  onStarted?: () => void;
}

/**
 * Opens the pre-labeling dialog for a lead. It renders only if a sequence has no tracks and no pending run.
 */
export function PrelabelButton({ projectId, sequence, onStarted, ...buttonProps }: PrelabelButtonProps) {
  const prelabels = useQuery(getPrelabelsQuery(projectId)).data;
  const [isOpen, setOpen] = useState(false);
  const models = useQuery({ ...getModelsQuery(projectId), enabled: isOpen }).data;
  if (!prelabels?.waiting.some((name) => name === (sequence ?? name))) return null;
  return (
    <>
      <Button leftSection={<Sparkles size={15} />} onClick={() => setOpen(true)} {...buttonProps}>
        Pre-label
      </Button>
      {isOpen && models && (
        <PrelabelDialog
          {...{ projectId, sequence, onStarted, models }}
          {...prelabels}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}

interface PrelabelDialogProps extends PrelabelButtonProps {
  models: Model[];
  waiting: string[];
  detector: string;
  onClose: () => void;
}

function PrelabelDialog({
  projectId,
  sequence,
  onStarted,
  models,
  waiting: unlabeledSequences,
  detector,
  onClose,
}: PrelabelDialogProps) {
  const getUsableModels = (kind: Model["kind"]) =>
    models.filter((candidate) => candidate.kind === kind && candidate.usable);
  const bestModelName = getUsableModels("trackrcnn").find((candidate) => candidate.best)?.name ?? DETECTOR;
  const [model, setModel] = useState(bestModelName);
  const modelOptions = [
    { value: DETECTOR, label: "A detector, with no training" },
    ...getUsableModels("trackrcnn").map(({ name, score, baseline, score_name }) => ({
      value: name,
      label:
        score === null || baseline === null
          ? name
          : `${name}: ${score.toFixed(0)} ${score_name}, against the detector's ${baseline.toFixed(0)}`,
    })),
  ];
  async function startPrelabeling({
    hub: hubModelId,
    labels = "",
    tracker,
    chosen: selectedSequence,
  }: Record<string, string>) {
    const pairs = labels.split(",").filter((pair) => pair.trim());
    if (pairs.some((pair) => !pair.includes("=")))
      throw new Error("Write each as label=class, such as truck=car");
    const request = {
      model: model === DETECTOR && hubModelId.trim() !== detector ? hubModelId.trim() || DETECTOR : model,
      tracker: tracker || null,
      labels: Object.fromEntries(pairs.map((pair) => pair.split("=", 2))) as Record<string, string>,
      sequences: selectedSequence ? [selectedSequence] : unlabeledSequences,
    };
    await unwrapResponse(
      api.POST("/api/projects/{project_id}/prelabels", { ...getProjectParams(projectId), body: request }),
    );
    await refreshProject(projectId);
    onStarted?.();
  }
  return (
    <FormDialog title="Pre-label" submitLabel="Start" onSubmit={startPrelabeling} onClose={onClose}>
      <NativeSelect
        name="chosen"
        defaultValue={sequence}
        label="Sequences"
        data={[
          { value: "", label: `All without tracks (${unlabeledSequences.length})` },
          ...unlabeledSequences,
        ]}
      />
      <NativeSelect
        label="Model"
        data={modelOptions.map((option) =>
          option.value === bestModelName && modelOptions.length > 1
            ? { ...option, label: `${option.label} (best)` }
            : option,
        )}
        value={model}
        onChange={(event) => setModel(event.currentTarget.value)}
      />
      {model === DETECTOR && (
        <>
          <TextInput
            name="hub"
            label="Detector"
            description="Any transformers object detector on the hub"
            defaultValue={detector}
          />
          <TextInput
            name="labels"
            label="More labels"
            description="Optional. The detector's car, person and the like already count as your classes"
            placeholder="truck=car, bus=car"
          />
        </>
      )}
      {getUsableModels("tracker").length > 0 && (
        <NativeSelect
          name="tracker"
          label="Link with"
          data={[
            { value: "", label: "The best" },
            { value: "motion", label: "Motion, with no training" },
            ...getUsableModels("tracker").map(({ name }) => name),
          ]}
        />
      )}
    </FormDialog>
  );
}
