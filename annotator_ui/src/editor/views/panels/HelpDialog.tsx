import { Modal, Text } from "@mantine/core";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { COMMAND_GROUPS } from "../common/commands";
import { useEditor, useEditorState } from "../common/context";
import styles from "./panels.module.css";

const POINTER_GESTURES = [
  { title: "Zoom at the pointer", keys: ["Wheel", "Pinch"] },
  { title: "Pan, with any tool", keys: ["Middle-drag", "Ctrl+drag"] },
  { title: "Trace a polygon", keys: ["Hold Shift"] },
  { title: "Take back a vertex", keys: ["Right-click"] },
  { title: "Delete a vertex", keys: ["Alt+click"] },
  { title: "Redraw part of an outline", keys: ["Shift+click"] },
  { title: "Size the brush", keys: ["Alt+right-drag"] },
];

export function HelpDialog() {
  const editor = useEditor();
  const isOpen = useEditorState(({ dialog }) => dialog === "help");
  const { Review, Team, Suggestions, Drawing, Objects, Frames, View, General } = COMMAND_GROUPS;
  const groups = {
    Review,
    Team,
    Drawing,
    General,
    Objects,
    Suggestions,
    Frames,
    View,
    Pointer: POINTER_GESTURES,
  };
  return (
    <Modal
      opened={isOpen}
      onClose={() => editor.setState({ dialog: null })}
      title="Keys"
      size={1100}
      yOffset="2dvh"
    >
      <div className={styles.shortcutList}>
        {Object.entries(groups).map(([name, group]) => (
          <section key={name}>
            <h3 className={styles.heading}>{name}</h3>
            <dl>
              {Object.values<{ title: string; keys: readonly string[] }>(group)
                .filter(({ keys }) => keys.length > 0)
                .map(({ title, keys }) => (
                  <div key={title}>
                    <dt>{title}</dt>
                    <dd>
                      {keys.map((key) => (
                        <KeyLabel key={key}>{key}</KeyLabel>
                      ))}
                    </dd>
                  </div>
                ))}
            </dl>
          </section>
        ))}
      </div>
      <Text size="xs" c="dimmed" mt="xs">
        The keys 1 to 4 choose a tool on every keyboard, even where they type +. Backspace works as Del, and ⌘
        as Ctrl.
      </Text>
    </Modal>
  );
}
