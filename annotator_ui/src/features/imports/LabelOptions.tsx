import { Accordion, Group, NumberInput, Select, Text } from "@mantine/core";
import type { Schemas } from "../../shared/api/types";

/** The options that disambiguate label files which the server would otherwise reject. */
export type LabelReadOptions = Pick<Schemas["NewImport"], "label_format" | "count_from" | "decimal_mark">;

const LABEL_FORMATS: Record<NonNullable<LabelReadOptions["label_format"]>, string> = {
  mot15: "boxes without classes",
  mot17: "the eighth field is a class",
  visdrone: "VisDrone's classes",
  "coco-crowds": "iscrowd is an ignore region",
  "coco-objects": "iscrowd is an object",
  "binary-png": "bright pixels are one object",
  "id-png": "each value is an object",
  "mots-png": "class × 1000 + instance",
  "step-png": "KITTI-STEP",
  "per-object-png": "a folder for each object",
  none: "import no labels",
};
const AUTO_DETECT_LABEL = "As the files show";

interface LabelOptionsProps {
  value: LabelReadOptions;
  onChange: (value: LabelReadOptions) => void;
}

export function LabelOptions({ value, onChange }: LabelOptionsProps) {
  const isAnySet = Object.values(value).some((option) => option !== null);
  return (
    <Accordion variant="contained" defaultValue={isAnySet ? "options" : null}>
      <Accordion.Item value="options">
        <Accordion.Control>
          <Text size="sm">Options for unclear labels{isAnySet && " (in use)"}</Text>
        </Accordion.Control>
        <Accordion.Panel>
          <Group gap="sm" wrap="nowrap">
            <Select
              label="Label format"
              placeholder={AUTO_DETECT_LABEL}
              flex={2}
              clearable
              data={Object.entries(LABEL_FORMATS).map(([name, text]) => ({
                value: name,
                label: `${name}: ${text}`,
              }))}
              value={value.label_format ?? null}
              onChange={(format) =>
                onChange({ ...value, label_format: format as LabelReadOptions["label_format"] })
              }
            />
            <NumberInput
              label="Count from"
              placeholder="First frame's number"
              flex={1.2}
              min={0}
              allowDecimal={false}
              hideControls
              value={value.count_from ?? ""}
              onChange={(firstFrameNumber) =>
                onChange({ ...value, count_from: firstFrameNumber === "" ? null : Number(firstFrameNumber) })
              }
            />
            <Select
              label="Decimal mark"
              placeholder={AUTO_DETECT_LABEL}
              flex={1.2}
              clearable
              data={["point", "comma"]}
              value={value.decimal_mark ?? null}
              onChange={(decimalMark) => onChange({ ...value, decimal_mark: decimalMark })}
            />
          </Group>
        </Accordion.Panel>
      </Accordion.Item>
    </Accordion>
  );
}
