import { Button, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useStore } from "zustand";
import { getShapeBounds, IGNORE_TRACK_ID, type Shape } from "../../../shared/annotations/shapes";
import type { Mask, Rect } from "../../../shared/masks/mask";
import { fillRect } from "../../../shared/masks/rasterize";
import { createRectFromSize, unionRects } from "../../../shared/masks/rect";
import { formatCount } from "../../../shared/ui/format";
import {
  discardDraft,
  type Draft,
  extractDraft,
  getDraftContextQuery,
  saveDraftAsNewTrack,
  saveDraftToTrack,
} from "../../model/drafts";
import { useEditor, useEditorState } from "../common/context";
import { EditorCrop } from "../common/EditorCrop";
import { RejectedEdit } from "./RejectedEdit";
import styles from "./stage.module.css";

const CROP_SIZE = { width: 96, height: 96 };

/** Displays the sequence's first rejected edit, until its author saves or discards it. */
export function DraftRecovery() {
  const { outbox, sequence } = useEditor();
  const entry = useStore(outbox.store, ({ entries }) =>
    entries.find(
      (candidate) =>
        candidate.rejectionReason && !candidate.isDeadLettered && candidate.sequenceId === sequence.id,
    ),
  );
  if (!entry) return null;
  const draft = extractDraft(entry);
  return draft ? <DraftCard key={entry.key} draft={draft} /> : <RejectedEdit entry={entry} />;
}

function DraftCard({ draft }: { draft: Draft }) {
  const editor = useEditor();
  const { entry, operation, frame, trackId, mask, box } = draft;
  const contextQuery = useQuery(getDraftContextQuery(editor, draft));
  const lineage = contextQuery.data?.lineage;
  const currentTrackId = trackId === IGNORE_TRACK_ID ? IGNORE_TRACK_ID : (lineage?.track_id ?? null);
  // If the object no longer belongs to any track, the draft can be saved to the selected track.
  const selectedId = useEditorState(({ selectedTrackId, tracks }) =>
    tracks.has(selectedTrackId ?? NaN) ? selectedTrackId : null,
  );
  const destinationId = currentTrackId ?? selectedId;
  const storedShape = contextQuery.data?.shapes.find((shape) => shape.trackId === destinationId);
  const isOriginalTrack = currentTrackId === trackId;
  const isAccept = operation.type === "approve";
  const draftBounds = box ?? (mask?.area ? mask.bounds : (entry.patches.at(0)?.change?.box ?? null));
  const otherCount = entry.operations.length - 1;

  const showFrame = () => {
    editor.setState({ isSheetOpen: false });
    editor.player.goToFrame(frame);
    if (draftBounds) editor.camera.fitRect(draftBounds);
  };
  return (
    <Group className={styles.card} wrap="nowrap" role="alert" aria-label="Unsaved drawing">
      <DraftComparison draft={draft} draftBounds={draftBounds} storedShape={storedShape} />
      <Stack gap={4}>
        <Text size="sm" fw={650}>
          Your {isAccept ? "accept" : box ? "box" : "drawing"} in frame {frame} is not saved yet
          {otherCount > 0 && `, nor ${otherCount === 1 ? "is" : "are"} ${formatCount(otherCount, "other")}`}
        </Text>
        <Text size="xs" c="dark.1">
          {entry.rejectionReason}.
        </Text>
        {!!lineage?.events.length && (
          <Text size="xs" c="dark.1">
            Meanwhile, {lineage.events.join("; ")}.
            {currentTrackId !== null &&
              !isOriginalTrack &&
              ` The object is now ${editor.getTrackName(currentTrackId)}.`}
          </Text>
        )}
        {contextQuery.error && (
          <Text size="xs" c="yellow.4">
            The saved version could not be loaded. {contextQuery.error.message}.{" "}
            <Button size="compact-xs" variant="subtle" onClick={() => void contextQuery.refetch()}>
              Try again
            </Button>
          </Text>
        )}
        <Group gap={6} mt={6}>
          {contextQuery.data && destinationId !== null && (
            <Button
              size="xs"
              variant={currentTrackId === null || isAccept ? "default" : "filled"}
              onClick={() => saveDraftToTrack(editor, draft, destinationId, storedShape)}
            >
              {isOriginalTrack ? "Keep mine" : `Save to ${editor.getTrackName(destinationId)}`}
            </Button>
          )}
          {contextQuery.data && draftBounds && !isOriginalTrack && !isAccept && (
            <NewTrackControls
              draft={draft}
              originalClassId={lineage?.class_id ?? entry.newTrack?.classId ?? entry.unsavedClassId}
              isPrimary={currentTrackId === null}
            />
          )}
          <Button size="xs" variant="default" onClick={showFrame}>
            Show the frame
          </Button>
          <Button size="xs" variant="subtle" color="red.4" onClick={() => discardDraft(editor, draft)}>
            Discard mine
          </Button>
          {otherCount > 0 && (
            <Button
              size="xs"
              variant="subtle"
              color="red.4"
              onClick={() => editor.outbox.discardEntry(entry.key)}
            >
              Discard all {otherCount + 1}
            </Button>
          )}
        </Group>
      </Stack>
    </Group>
  );
}

/** Displays the draft beside the stored shape that it would replace, at the same scale. */
function DraftComparison({
  draft,
  draftBounds,
  storedShape,
}: {
  draft: Draft;
  draftBounds: Rect | null;
  storedShape: Shape | undefined;
}) {
  const editor = useEditor();
  const { sequence } = editor;
  const storedBounds = storedShape && (draft.box ? storedShape.box : getShapeBounds(storedShape));
  const allBounds = [draftBounds, storedBounds].filter((bounds) => !!bounds);
  const cropBounds = allBounds.length > 0 ? allBounds.reduce(unionRects) : createRectFromSize(sequence);
  const renderVersion = (caption: string, mask: Mask | null, box: Rect | null) => (
    <Stack gap={2} w={CROP_SIZE.width} flex="none" role="group" aria-label={caption}>
      <EditorCrop
        frame={draft.frame}
        bounds={cropBounds}
        size={CROP_SIZE}
        mask={draft.box ? box && fillRect(box, sequence) : mask}
        outlineOnly={!!draft.box}
      />
      <Text size="xs" c="dark.1" ta="center" truncate>
        {caption}
      </Text>
    </Stack>
  );
  return (
    <>
      {renderVersion("Yours", draft.mask, draft.box)}
      {storedShape &&
        renderVersion(
          `Saved: ${editor.getTrackName(storedShape.trackId)}`,
          storedShape.mask,
          storedShape.box,
        )}
    </>
  );
}

/**
 * Saves the draft as a new track. The class defaults to `originalClassId` or, if that was removed, the first
 * class.
 */
function NewTrackControls(props: { draft: Draft; originalClassId: number | undefined; isPrimary: boolean }) {
  const editor = useEditor();
  const classes = useEditorState(({ project }) => project.classes);
  const [selectedClassId, setSelectedClassId] = useState(props.originalClassId);
  const classId = (classes.find(({ id }) => id === selectedClassId) ?? classes[0]).id;
  const options = classes.map(({ id, name }) => ({ value: String(id), label: name }));
  return (
    <Group gap={6} wrap="nowrap">
      <Button
        size="xs"
        variant={props.isPrimary ? "filled" : "default"}
        onClick={() => saveDraftAsNewTrack(editor, props.draft, classId)}
      >
        Save as a new object
      </Button>
      <NativeSelect
        size="xs"
        aria-label="Class of the recovered object"
        data={options}
        value={classId}
        onChange={({ target }) => setSelectedClassId(Number(target.value))}
      />
    </Group>
  );
}
