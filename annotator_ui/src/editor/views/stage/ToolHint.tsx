import { Group, NativeSelect, Slider, Text } from "@mantine/core";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { usePreferences } from "../../model/state/preferences";
import type { ToolName } from "../../model/state/tool";
import { MAX_BRUSH_SIZE } from "../../model/toolContext";
import { CommandButton, CommandIcon } from "../common/CommandButton";
import { COMMANDS } from "../common/commands";
import { useEditor, useEditorState, useSelectedShape, useTrackName } from "../common/context";
import { focusStage } from "../common/focus";
import styles from "./stage.module.css";

const POLYGON_HINT = "Click to place vertices, or hold Shift to trace. Right-click takes one back.";
const TOOL_TEXTS: Record<ToolName, [name: string, hint: string]> = {
  select: ["Select", "Click an object, or double-click to edit its outline. Drag to pan, scroll to zoom."],
  segment: ["Smart clicks", "Click what is missing, right-click what is not part of it, or drag a box."],
  polygon: ["Polygon", POLYGON_HINT],
  addPolygon: ["Add polygon", POLYGON_HINT],
  subtractPolygon: ["Subtract polygon", POLYGON_HINT],
  outline: ["Outline", "Drag a vertex or an edge. Alt+click deletes a vertex, Shift+click redraws from it."],
  brush: ["Brush", "The right button erases."],
  eraser: ["Eraser", "The right button paints."],
  box: ["Box", "Drag to draw, move or resize. Frames between two keyframes are interpolated."],
  comment: ["Comment", "Click the place that your comment is about."],
};

/** Displays the current tool's name, target track, options and usage hint. */
export function ToolHint() {
  const tool = useEditorState((state) => state.tool);
  const pairingMode = useEditorState((state) => state.pairingMode);
  const hasUnfinishedGesture = useEditorState(
    ({ isToolBusy }) => isToolBusy && !["brush", "eraser", "box", "outline"].includes(tool),
  );
  const [name, hint] = pairingMode
    ? [COMMANDS[pairingMode].title, "Click the other object: in any frame, in the list or in the timeline."]
    : TOOL_TEXTS[tool];
  return (
    <div className={styles.hintBar}>
      <Text size="sm" fw={650}>
        {name}
      </Text>
      {(tool !== "select" || pairingMode) && <ToolTarget />}
      {(tool === "brush" || tool === "eraser") && <BrushSizeSlider />}
      {tool === "segment" && <RestartSegmentationButton />}
      <span className={`${styles.hint} truncate`}>{hint}</span>
      {hasUnfinishedGesture || pairingMode ? (
        <Group gap={6} wrap="nowrap">
          <CommandButton name="cancel" h={28}>
            Cancel
          </CommandButton>
          {hasUnfinishedGesture && (
            <CommandButton name="finish" variant="filled" h={28}>
              Finish
            </CommandButton>
          )}
        </Group>
      ) : (
        <Group gap={0} wrap="nowrap">
          <CommandIcon name="zoomOut" />
          <ZoomLevel />
          <CommandIcon name="zoomIn" />
          <CommandIcon name="fit" />
        </Group>
      )}
    </div>
  );
}

function ToolTarget() {
  const editor = useEditor();
  const selectedTrackId = useEditorState((state) => state.selectedTrackId);
  const newClassId = useEditorState((state) => state.newClassId);
  const classes = useEditorState(({ project }) => project.classes);
  const needsSelection = useEditorState(({ tool }) =>
    ["outline", "eraser", "subtractPolygon", "comment"].includes(tool),
  );
  const name = useTrackName(selectedTrackId);
  if (selectedTrackId !== null) {
    return (
      <Group gap={6} wrap="nowrap">
        <span className="swatch" style={{ background: formatCssColor(getTrackColor(selectedTrackId)) }} />
        {name}
      </Group>
    );
  }
  if (needsSelection)
    return (
      <Text size="xs" c="yellow.4">
        Select an object first
      </Text>
    );
  return (
    <NativeSelect
      size="xs"
      aria-label="Class of the new object"
      data={classes.map(({ id, name }) => ({
        value: String(id),
        label: `New ${name}`,
      }))}
      value={newClassId}
      onChange={({ target }) => {
        editor.setState({ newClassId: Number(target.value) });
        focusStage();
      }}
    />
  );
}

function RestartSegmentationButton() {
  if (!useSelectedShape()?.mask?.area) return null;
  return (
    <CommandButton name="restartSegmentation" h={28} flex="none">
      Start afresh
    </CommandButton>
  );
}

function BrushSizeSlider() {
  const { toolContext } = useEditor();
  const size = usePreferences(({ brushSize }) => brushSize);
  // The slider uses a square-root scale, which gives small sizes a finer resolution.
  return (
    <Group gap={8} wrap="nowrap">
      <Slider
        w={120}
        size="sm"
        label={null}
        thumbLabel="Brush size"
        min={1}
        max={Math.sqrt(MAX_BRUSH_SIZE)}
        step={0.5}
        value={Math.sqrt(size)}
        onChange={(sliderValue) => (toolContext.brushSize = sliderValue ** 2)}
      />
      <Text size="xs" w={40}>
        {size} px
      </Text>
    </Group>
  );
}

function ZoomLevel() {
  return (
    <Text size="xs" c="dimmed" w={42} ta="center" aria-label="Zoom">
      {useEditorState(({ viewport }) => Math.round(viewport.zoom * 100))}%
    </Text>
  );
}
