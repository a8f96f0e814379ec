import { NativeSelect, SimpleGrid, Text, TextInput } from "@mantine/core";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import type { Model } from "../../shared/api/models";
import { refreshProject } from "../../shared/api/queries";
import type { Schemas } from "../../shared/api/types";
import { FormDialog } from "../../shared/ui/FormDialog";

const PROJECT_MODEL_PREFIX = "model:";
const buildOptions = (labels: Record<string, string>) =>
  Object.entries(labels).map(([value, label]) => ({ value, label }));

const SIZE_OPTIONS = buildOptions({
  "": "To suit the worker",
  full: "Full, for a GPU",
  small: "Small, for a CPU",
});
const PRETRAINED_WEIGHT_OPTIONS = buildOptions({
  "": "The best at hand",
  coco: "torchvision's COCO weights",
  "facebook/detr-resnet-50": "DETR's ResNet-50",
  "timm/resnet18.a1_in1k": "An ImageNet ResNet-18",
});
const TEMPORAL_BLOCK_OPTIONS = buildOptions({
  "2xconv3d": "Two 3D convolutions",
  "1xconv3d": "One 3D convolution",
  "2xconvlstm": "Two ConvLSTM layers",
  "1xconvlstm": "One ConvLSTM layer",
  none: "None",
});
const ASSOCIATION_OPTIONS = buildOptions({
  "": "To suit the size",
  association: "Association vectors",
  "mask-iou": "Masks, along the flow",
  "box-iou": "Boxes, along the flow",
  "box-centre": "Box centres",
});

interface TrainDialogProps {
  projectId: number;
  models: Model[];
  onClose: () => void;
}

export function TrainDialog({ projectId, models, onClose }: TrainDialogProps) {
  const trainedModels = models.filter(({ kind, finished }) => kind === "trackrcnn" && finished);
  async function startTraining({
    size,
    start: initialWeights,
    temporal,
    mechanism,
    steps,
    hold_out,
  }: Record<string, string>) {
    const request = {
      size: size || null,
      ...(initialWeights.startsWith(PROJECT_MODEL_PREFIX)
        ? { start_model: initialWeights.slice(PROJECT_MODEL_PREFIX.length) }
        : { start: initialWeights || null }),
      temporal,
      mechanism: mechanism || null,
      steps: Number(steps) || null,
      hold_out: Number(hold_out) / 100,
    } as Schemas["NewTraining"];
    await unwrapResponse(
      api.POST("/api/projects/{project_id}/models/trackrcnn", {
        ...getProjectParams(projectId),
        body: request,
      }),
    );
    await refreshProject(projectId);
  }
  return (
    <FormDialog
      title="Train TrackR-CNN"
      submitLabel="Train"
      size="lg"
      onSubmit={startTraining}
      onClose={onClose}
    >
      <Text size="sm" c="dimmed">
        It is scored on the validation sequences or, without any, on the end of each sequence.
      </Text>
      <SimpleGrid cols={2}>
        <NativeSelect name="size" label="Size" data={SIZE_OPTIONS} />
        <NativeSelect
          name="start"
          label="Start from"
          data={[
            ...PRETRAINED_WEIGHT_OPTIONS,
            ...trainedModels.map(({ name }) => ({ value: PROJECT_MODEL_PREFIX + name, label: name })),
          ]}
        />
        <NativeSelect name="temporal" label="Temporal block" data={TEMPORAL_BLOCK_OPTIONS} />
        <NativeSelect name="mechanism" label="Link by" data={ASSOCIATION_OPTIONS} />
        <TextInput
          name="steps"
          label="Steps"
          type="number"
          min={1}
          max={1_000_000}
          placeholder="To suit the size"
        />
        <TextInput
          name="hold_out"
          label="End held out, in %"
          type="number"
          min={5}
          max={90}
          defaultValue={20}
          required
          withAsterisk={false}
        />
      </SimpleGrid>
    </FormDialog>
  );
}
