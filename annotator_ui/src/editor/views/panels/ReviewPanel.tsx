import { Button, Group, Skeleton, Text } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { CircleCheckBig, Eye, Send, Undo2 } from "lucide-react";
import { Link } from "wouter";
import { useHasRole } from "../../../session/session";
import { isUnreviewed } from "../../../shared/annotations/shapes";
import { getPrelabelsQuery } from "../../../shared/api/models";
import { PrelabelButton } from "../../../shared/components/PrelabelButton";
import { getReviewedPercent, ReviewProgress } from "../../../shared/components/ReviewProgress";
import { getProjectPath } from "../../../shared/routes";
import { formatCount } from "../../../shared/ui/format";
import { showError } from "../../../shared/ui/notifications";
import { findNextTrack } from "../../model/review/worklist";
import { openInitialView } from "../../model/sync/urlSync";
import { CommandButton } from "../common/CommandButton";
import { COMMANDS } from "../common/commands";
import { useEditor, useEditorState } from "../common/context";
import { useReviewCounts, useSuggestions, useWorklist } from "../common/reviewHooks";
import styles from "./panels.module.css";

export function ReviewPanel() {
  const counts = useReviewCounts();
  if (counts?.boxes === 0) return <NoObjectsPanel />;
  return (
    <section className={styles.section} aria-label="Review">
      <h2 className={styles.heading}>
        Review <span>{counts && `${getReviewedPercent(counts)}%`}</span>
      </h2>
      {counts ? <ReviewProgress counts={counts} /> : <Skeleton h={47} animate={false} />}
      <NextReviewStep isFullyReviewed={!!counts && getReviewedPercent(counts) === 100} />
    </section>
  );
}

function NoObjectsPanel() {
  const { project, name } = useEditor().sequence;
  const isLead = useHasRole(project.id, "lead");
  const isPrelabeling = useQuery({
    ...getPrelabelsQuery(project.id),
    enabled: isLead,
  }).data?.underway.includes(name);
  return (
    <section className={styles.section} aria-label="Review">
      <h2 className={styles.heading}>No objects yet</h2>
      <Text size="xs" c="dimmed">
        {isPrelabeling
          ? "This sequence is being pre-labelled. Its tracks appear here by themselves."
          : "Pre-labelling finds, outlines and tracks them. It works only before anything is drawn here."}
      </Text>
      {isLead && <PrelabelButton projectId={project.id} sequence={name} />}
    </section>
  );
}

/**
 * Offers the next step of the workflow: the queue, submission for review, reviewing tracks, or leaving the
 * editor.
 */
function NextReviewStep({ isFullyReviewed }: { isFullyReviewed: boolean }) {
  const editor = useEditor();
  const { project } = editor.sequence;
  const isLead = useHasRole(project.id, "lead");
  const { unfinishedTracks, sentBackTracks, tracksToSubmit, tracksToReview } = useWorklist();
  const submitMutation = useMutation({
    mutationFn: () => editor.transitions.submitTracks(tracksToSubmit),
    onError: showError,
  });
  const isQueueEmpty = useEditorState((state) => state.isQueueEmpty);
  const hasUnreviewedMasks = !useReviewCounts() || unfinishedTracks.length > 0;
  const reviewableTracks = editor.transitions.canReview ? tracksToReview : [];
  // A reviewer can approve unassigned tracks without submitting them first.
  const needsSubmission =
    !hasUnreviewedMasks && tracksToSubmit.some((track) => !reviewableTracks.includes(track));
  const isIdle = hasUnreviewedMasks
    ? isQueueEmpty
    : reviewableTracks.length + sentBackTracks.length === 0 && !needsSubmission;
  const showComments = () => {
    const { id } =
      findNextTrack(editor, sentBackTracks, editor.state.selectedTrackId ?? 0) ?? sentBackTracks[0];
    editor.selectTrack(id);
    void openInitialView(editor, { frame: editor.state.frame, trackId: id, initialView: "comments" });
  };
  const openTrackReview = () => {
    editor.selectTrack(reviewableTracks[0].id);
    COMMANDS.sheet.runCommand(editor);
  };
  return (
    <>
      {hasUnreviewedMasks && <QueueActions />}
      {sentBackTracks.length > 0 && (
        <Button color="orange" variant="light" leftSection={<Undo2 size={15} />} onClick={showComments}>
          {formatCount(sentBackTracks.length, "track")} sent back
        </Button>
      )}
      {needsSubmission && (
        <Button
          leftSection={<Send size={15} />}
          loading={submitMutation.isPending}
          onClick={() => submitMutation.mutate()}
        >
          Hand in {formatCount(tracksToSubmit.length, "finished track")}
        </Button>
      )}
      {reviewableTracks.length > 0 && (
        <Button
          variant={hasUnreviewedMasks ? "default" : "filled"}
          leftSection={<Eye size={15} />}
          onClick={openTrackReview}
        >
          Review {formatCount(reviewableTracks.length, "track")}
        </Button>
      )}
      {isIdle && (
        <Button
          component={Link}
          href={getProjectPath(project.id, isFullyReviewed && isLead ? "exports" : "work")}
          color="green"
          variant={isFullyReviewed ? "light" : "default"}
          leftSection={isFullyReviewed && <CircleCheckBig size={16} />}
        >
          {isFullyReviewed ? `All reviewed: ${isLead ? "go to export" : "find more work"}` : "Find more work"}
        </Button>
      )}
    </>
  );
}

function QueueActions() {
  const editor = useEditor();
  const isItemSelected = useEditorState(() => editor.reviewQueue.isItemSelected);
  const canAccept = useEditorState(() => !!editor.selectedShape && isUnreviewed(editor.selectedShape));
  const { activeSuggestion: suggestion } = useSuggestions();
  const isConfident = useEditorState(() => canAccept && !suggestion && !editor.selectedShape?.isUncertain);
  if (!isItemSelected) {
    return (
      <CommandButton name="nextInQueue" variant="filled" size="sm">
        Open the worst mask
      </CommandButton>
    );
  }
  return (
    <>
      <Group gap={6} wrap="nowrap">
        <CommandButton name="accept" variant="filled" size="sm" flex={1}>
          {canAccept ? "Accept" : "Next"}
        </CommandButton>
        {canAccept && (
          <CommandButton name="nextInQueue" size="sm">
            Skip
          </CommandButton>
        )}
      </Group>
      {isConfident && (
        <CommandButton name="sheet" variant="light">
          Few doubts left: accept in bulk
        </CommandButton>
      )}
    </>
  );
}
