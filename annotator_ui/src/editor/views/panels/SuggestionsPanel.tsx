import { Group, Text } from "@mantine/core";
import { type Suggestion, SUGGESTION_LABELS } from "../../model/suggestions";
import { CommandButton } from "../common/CommandButton";
import { useTrackName } from "../common/context";
import { useSuggestions } from "../common/reviewHooks";
import styles from "./panels.module.css";
import { SuggestionPreview } from "./SuggestionPreview";

export function SuggestionsPanel() {
  const { suggestions, activeSuggestion } = useSuggestions();
  if (!suggestions?.length) return null;
  return (
    <section className={styles.section} aria-label="Suggestions">
      <h2 className={styles.heading}>
        Suggestions <span>{suggestions.length}</span>
      </h2>
      {activeSuggestion ? (
        <SuggestionPrompt suggestion={activeSuggestion} />
      ) : (
        <CommandButton name="nextSuggestion">Check the identities</CommandButton>
      )}
    </section>
  );
}

function SuggestionPrompt({ suggestion }: { suggestion: Suggestion }) {
  const { kind, frame, earlier_frame } = suggestion;
  const name = useTrackName(suggestion.track_id) ?? "";
  const earlierTrackName = useTrackName(suggestion.earlier_track_id);
  const questions = {
    merge: `Is ${name} the same object as ${earlierTrackName}?`,
    split: `Is ${name} another object from frame ${frame} on?`,
    delete: `Is ${name} a false track?`,
  };
  return (
    <>
      <Text size="sm" role="status">
        {questions[kind]}
      </Text>
      <Group gap={6} justify="center" wrap="nowrap">
        {earlier_frame < frame && <SuggestionPreview suggestion={suggestion} side="earlier" />}
        <SuggestionPreview suggestion={suggestion} side="later" />
      </Group>
      <Group gap={6} grow wrap="nowrap">
        <CommandButton name="applySuggestion" variant="light" color={kind === "delete" ? "red" : undefined}>
          {SUGGESTION_LABELS[kind]}
        </CommandButton>
        <CommandButton name="dismissSuggestion">Keep as is</CommandButton>
      </Group>
    </>
  );
}
