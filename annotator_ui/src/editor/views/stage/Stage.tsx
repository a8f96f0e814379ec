import { Button, Group, Loader, Stack } from "@mantine/core";
import { Archive } from "lucide-react";
import { useEffect, useRef } from "react";
import { FailedJobs } from "../../../shared/components/JobList";
import { ShapeStateIcon } from "../../../shared/components/ShapeStateIcon";
import { capitalizeText } from "../../../shared/ui/format";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { usePreferences } from "../../model/state/preferences";
import { useEditor, useEditorState } from "../common/context";
import { STAGE_ID } from "../common/focus";
import { useSuggestions } from "../common/reviewHooks";
import { CommentPins } from "../workflow/CommentPins";
import { DraftRecovery } from "./DraftRecovery";
import { FailedEdits } from "./FailedEdits";
import { addPointerListeners } from "./pointerInput";
import { startRenderer } from "./renderer";
import styles from "./stage.module.css";
import { ToolHint } from "./ToolHint";

export function Stage() {
  const editor = useEditor();
  const stageRef = useRef<HTMLDivElement>(null);
  useEffect(() => startRenderer(editor, stageRef.current!), [editor]);
  useEffect(() => addPointerListeners(editor, stageRef.current!), [editor]);
  const isSheetOpen = useEditorState((state) => state.isSheetOpen);
  const cssFilter = usePreferences(({ brightness, contrast }) =>
    brightness === 1 && contrast === 1 ? undefined : `brightness(${brightness}) contrast(${contrast})`,
  );

  return (
    <main className={styles.container}>
      <ToolHint />
      <div
        ref={stageRef}
        id={STAGE_ID}
        className={styles.stage}
        tabIndex={-1}
        role="application"
        aria-label="Frame. Tab selects the next object, F6 moves to the controls, F1 lists the keys"
      >
        <canvas style={{ filter: cssFilter }} />
        <canvas />
        <canvas />
      </div>
      <CommentPins />
      <div className={styles.overlayStack}>
        <ArchivedBanner />
        {!isSheetOpen && <UnsavedEditCards />}
        <JobFailures />
        <QueueReason />
        <FrameLoadStatus />
      </div>
    </main>
  );
}

function UnsavedEditCards() {
  const { sequence } = useEditor();
  return (
    <>
      <DraftRecovery />
      <FailedEdits sequenceId={sequence.id} />
    </>
  );
}

/** Displays the cards of unsaved edits above the contact sheet, which covers the stage while it is open. */
export const SheetOverlayCards = () => (
  <div className={`${styles.overlayStack} ${styles.overSheet}`}>
    <UnsavedEditCards />
  </div>
);

function ArchivedBanner() {
  const editor = useEditor();
  if (!useEditorState(() => editor.isArchived)) return null;
  return (
    <div className={styles.statusBadge} role="status">
      <Archive size={14} /> Archived: you can look, but not edit
    </div>
  );
}

function JobFailures() {
  const jobs = useEditorState((state) => state.jobs);
  if (!jobs.some(({ state }) => state === "failed")) return null;
  return (
    <Stack className={styles.card} gap="sm">
      <FailedJobs jobs={jobs} />
    </Stack>
  );
}

/** Displays the reason that the review queue selected the current mask. */
function QueueReason() {
  const editor = useEditor();
  const shape = useEditorState(({ isToolBusy }) =>
    editor.reviewQueue.isItemSelected && !isToolBusy ? editor.selectedShape : undefined,
  );
  const { activeSuggestion: suggestion } = useSuggestions();
  if (shape && suggestion?.reason === editor.state.queueItem?.reason) {
    return (
      <div className={styles.statusBadge} role="status" aria-label="Reason">
        Answer the question on the right first: <KeyLabel>J</KeyLabel> for yes, <KeyLabel>K</KeyLabel> for no
      </div>
    );
  }
  if (!shape?.origin || shape.origin === "manual" || shape.approved) return null;
  return (
    <div className={styles.statusBadge} role="status" aria-label="Reason">
      <ShapeStateIcon state={shape.isUncertain ? "uncertain" : "generated"} />
      {capitalizeText(editor.formatReason(shape.reason ?? editor.state.queueItem!.reason))}
    </div>
  );
}

function FrameLoadStatus() {
  const editor = useEditor();
  const loadingFrame = useEditorState(({ frame }) => (editor.isFrameLoaded ? null : frame));
  const error = useEditorState(({ frameError }) => frameError);
  if (loadingFrame === null) return null;
  return error ? (
    <Group className={`${styles.card} ${styles.errorOverlay}`} m="auto" role="alert">
      Frame {loadingFrame} could not be loaded. {error}.
      <Button size="xs" onClick={() => editor.player.goToFrame(loadingFrame)}>
        Try again
      </Button>
    </Group>
  ) : (
    <div className={`${styles.statusBadge} ${styles.loading}`} role="status">
      <Loader size={14} /> Loading frame {loadingFrame}
    </div>
  );
}
