import { Divider } from "@mantine/core";
import { Fragment } from "react";
import { IGNORE_TRACK_ID } from "../../../shared/annotations/shapes";
import type { ToolName } from "../../model/state/tool";
import { CommandIcon } from "../common/CommandButton";
import { useEditorState } from "../common/context";
import styles from "./panels.module.css";

const TOOL_GROUPS: ToolName[][] = [
  ["select"],
  ["segment", "polygon", "outline"],
  ["brush", "eraser", "addPolygon", "subtractPolygon"],
  ["box"],
  ["comment"],
];

export function Toolbar() {
  const currentTool = useEditorState(({ tool }) => tool);
  const isIgnoreRegionSelected = useEditorState(({ selectedTrackId }) => selectedTrackId === IGNORE_TRACK_ID);
  return (
    <div className={styles.toolbar} role="toolbar" aria-label="Tools" aria-orientation="vertical">
      {TOOL_GROUPS.map((tools) => (
        <Fragment key={tools[0]}>
          {tools.map((tool) => (
            <CommandIcon
              key={tool}
              name={tool}
              isPressed={tool === currentTool}
              size={36}
              tooltipPosition="right"
            />
          ))}
          <Divider w={24} my={3} />
        </Fragment>
      ))}
      <CommandIcon name="newObject" size={36} tooltipPosition="right" />
      <CommandIcon name="ignoreRegion" isPressed={isIgnoreRegionSelected} size={36} tooltipPosition="right" />
    </div>
  );
}
