import { Button, Group, SimpleGrid, Text, ThemeIcon } from "@mantine/core";
import { useEffect } from "react";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { setPreferences, usePreferences } from "../../model/state/preferences";
import { useEditorState } from "../common/context";
import styles from "./stage.module.css";

// prettier-ignore
const HINT_STEPS = [
  ["Open the worst mask", <>Press <KeyLabel>Q</KeyLabel>. The queue starts with the masks that are most likely wrong.</>],
  ["Accept it, or fix it", <><KeyLabel>A</KeyLabel> accepts. Fix with <KeyLabel>S</KeyLabel> smart clicks, <KeyLabel>N</KeyLabel> a polygon or <KeyLabel>1</KeyLabel> the brush.</>],
  ["Accept the rest in bulk", <><KeyLabel>G</KeyLabel> shows a whole track at a glance. Everything is saved as you go.</>],
] as const;

export function FirstVisitHint() {
  const isDismissed = usePreferences(({ isHintDismissed }) => isHintDismissed);
  const hasStartedEditing = useEditorState(({ undoLabel, isToolBusy }) => undoLabel !== null || isToolBusy);
  useEffect(() => {
    if (hasStartedEditing && !isDismissed) setPreferences({ isHintDismissed: true });
  }, [hasStartedEditing, isDismissed]);
  const hasTracks = useEditorState(({ tracks }) => tracks.size > 0);
  if (isDismissed || !hasTracks) return null;
  return (
    <section className={`${styles.card} ${styles.firstVisit}`} aria-label="How it works">
      <Group wrap="nowrap" gap="lg">
        <SimpleGrid cols={3} spacing="lg">
          {HINT_STEPS.map(([title, text], index) => (
            <div key={title}>
              <Group gap={8} mb={4}>
                <ThemeIcon size={20} radius="xl" fz={11} fw={700}>
                  {index + 1}
                </ThemeIcon>
                <Text size="sm" fw={650}>
                  {title}
                </Text>
              </Group>
              <Text size="xs" c="dark.1" lh="20px">
                {text}
              </Text>
            </div>
          ))}
        </SimpleGrid>
        <Button
          size="xs"
          flex="none"
          variant="default"
          onClick={() => setPreferences({ isHintDismissed: true })}
        >
          Got it
        </Button>
      </Group>
    </section>
  );
}
