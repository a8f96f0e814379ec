import { Button, Divider, Group, Popover, Slider, Stack, Switch, Text } from "@mantine/core";
import { SlidersHorizontal } from "lucide-react";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import {
  DEFAULT_APPEARANCE,
  type Preferences,
  setPreferences,
  usePreferences,
} from "../../model/state/preferences";
import { type CommandName, COMMANDS } from "../common/commands";
import { useEditor, useEditorState } from "../common/context";

type PreferenceNameOfType<Value> = {
  [Name in keyof Preferences]: Preferences[Name] extends Value ? Name : never;
}[keyof Preferences];

export function ViewMenu() {
  return (
    <Popover width={310} shadow="lg" position="bottom-end" trapFocus returnFocus>
      <Popover.Target>
        <Button
          size="compact-sm"
          variant="subtle"
          color="gray"
          fw={500}
          leftSection={<SlidersHorizontal size={15} />}
        >
          View
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap={10}>
          <PreferenceSlider name="opacity" label="Mask opacity" min={0} max={1} />
          <PreferenceSlider name="brightness" label="Brightness" min={0.4} max={3} />
          <PreferenceSlider name="contrast" label="Contrast" min={0.4} max={3} />
          <PreferenceSlider
            name="framesPerSecond"
            label="Playback"
            min={1}
            max={60}
            step={1}
            formatValue={(value) => `${value} fps`}
          />
          <Divider />
          <PreferenceSwitch name="outlineOnly" command="outlineOnly" />
          <PreferenceSwitch name="showsPreviousFrame" command="togglePreviousFrame" />
          <SoloSwitch />
          <PreferenceSwitch name="showChanges" label="Outline before the last regeneration" />
          <PreferenceSwitch name="allBoxes" label="Boxes of all objects" />
          <PreferenceSwitch name="showsLabels" label="Names" />
          <PreferenceSwitch name="isSmoothingEnabled" label="Smooth the image when zoomed in" />
          <Divider />
          <PreferenceSwitch name="scrollPans" label="Trackpad: scroll pans, pinch zooms" />
          <Button size="xs" variant="default" onClick={() => setPreferences(DEFAULT_APPEARANCE)}>
            Reset the look
          </Button>
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

interface PreferenceSliderProps {
  name: PreferenceNameOfType<number>;
  label: string;
  min: number;
  max: number;
  step?: number;
  formatValue?: (value: number) => string;
}

const formatWholePercent = (value: number) => `${Math.round(value * 100)}%`;

function PreferenceSlider({
  name,
  label,
  step = 0.05,
  formatValue = formatWholePercent,
  ...range
}: PreferenceSliderProps) {
  const value = usePreferences((preferences) => preferences[name]);
  return (
    <Group gap="xs" wrap="nowrap">
      <Text size="xs" w={82}>
        {label}
      </Text>
      <Slider
        flex={1}
        size="sm"
        label={null}
        thumbLabel={label}
        step={step}
        {...range}
        value={value}
        onChange={(newValue) => setPreferences({ [name]: newValue })}
      />
      <Text size="xs" c="dimmed" w={40} ta="right">
        {formatValue(value)}
      </Text>
    </Group>
  );
}

interface SwitchCaption {
  label?: string;
  command?: CommandName;
}

function PreferenceSwitch({ name, ...caption }: SwitchCaption & { name: PreferenceNameOfType<boolean> }) {
  const checked = usePreferences((preferences) => preferences[name]);
  return (
    <LabeledSwitch {...caption} checked={checked} onChange={() => setPreferences({ [name]: !checked })} />
  );
}

function SoloSwitch() {
  const editor = useEditor();
  return (
    <LabeledSwitch
      command="solo"
      checked={useEditorState(({ isSolo }) => isSolo)}
      onChange={() => COMMANDS.solo.runCommand(editor)}
    />
  );
}

function LabeledSwitch({
  label,
  command,
  ...props
}: SwitchCaption & { checked: boolean; onChange: () => void }) {
  return (
    <Group justify="space-between" wrap="nowrap" gap={0}>
      <Switch size="xs" label={command ? COMMANDS[command].title : label} {...props} />
      {command && <KeyLabel>{COMMANDS[command].keys[0]}</KeyLabel>}
    </Group>
  );
}
