import { Button, Modal, SimpleGrid, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useMemo } from "react";
import { getHistoryQuery } from "../../../shared/api/queries";
import { areMasksEqual, type Mask } from "../../../shared/masks/mask";
import { unionRects } from "../../../shared/masks/rect";
import { decodeRle } from "../../../shared/masks/rle";
import { capitalizeText, formatDateTime } from "../../../shared/ui/format";
import { EmptyState, QueryPlaceholder } from "../../../shared/ui/placeholders";
import { useEditor, useEditorState, useSelectedShape } from "../common/context";
import { EditorCrop } from "../common/EditorCrop";

const ACTION_LABELS: Record<string, string> = {
  set_mask: "Drawn",
  add_track: "Drawn",
  approve: "Accepted",
  revert: "Undo or redo",
  import: "Imported",
  set_depth: "Brought to front",
  generated: "Generated",
  proposal: "Imported proposal",
  reopen: "Cut by a neighbour",
  restore: "Restored",
  split_track: "Moved by a split",
  swap_tracks: "Moved by a swap",
  merge_tracks: "Merged",
};
const CROP_SIZE = { width: 168, height: 168 };

export function HistoryDialog() {
  const editor = useEditor();
  const isOpen = useEditorState(({ dialog }) => dialog === "history");
  const { selectedTrackId, frame } = editor.state;
  const title = `History of ${editor.getTrackName(selectedTrackId ?? -1)} in frame ${frame}`;
  return (
    <Modal opened={isOpen} onClose={() => editor.setState({ dialog: null })} title={title} size={762}>
      {selectedTrackId && <RevisionList trackId={selectedTrackId} frame={frame} />}
    </Modal>
  );
}

function RevisionList({ trackId, frame }: { trackId: number; frame: number }) {
  const editor = useEditor();
  const { sequence } = editor;
  const shape = useSelectedShape();
  const query = useQuery(getHistoryQuery(trackId, frame));
  const revisions = useMemo(
    () => query.data?.map((revision) => ({ ...revision, mask: decodeRle(revision.rle, sequence.height) })),
    [query.data, sequence],
  );
  if (!revisions) return <QueryPlaceholder query={query} subject="the history" />;
  if (revisions.length === 0) {
    return (
      <EmptyState
        icon={History}
        title="No edits yet"
        text="Every version that somebody draws or accepts is kept here."
      />
    );
  }
  const cropBounds = revisions
    .map(({ mask }) => mask.bounds)
    .reduce(unionRects, shape?.box ?? revisions[0].mask.bounds);
  const currentIndex = revisions.findIndex(({ mask }) => shape?.mask && areMasksEqual(mask, shape.mask));
  const restoreMask = (mask: Mask) => {
    editor.setState({ dialog: null });
    if (editor.editTargets.canEdit())
      editor.maskEdits.saveMask(editor.editTargets.getTarget(), "Restore", mask, { isReplacement: true });
  };
  return (
    <SimpleGrid cols={4}>
      {revisions.map(({ mask, action, author, created_at }, index) => (
        <Stack
          key={revisions.length - index}
          gap={2}
          role="group"
          aria-label={`Version ${revisions.length - index}`}
        >
          <EditorCrop frame={frame} bounds={cropBounds} size={CROP_SIZE} mask={mask} />
          <Text size="sm" fw={600} mt={4}>
            {ACTION_LABELS[action] ?? capitalizeText(action.replace("_", " "))}
          </Text>
          <Text size="xs" style={{ overflowWrap: "anywhere" }}>
            {["import", "proposal"].includes(action) ? "from a label file" : `by ${author ?? "a model"}`}
          </Text>
          <Text size="xs" c="dimmed" mb={4}>
            {created_at && formatDateTime(created_at)}
          </Text>
          <Button
            size="xs"
            mt="auto"
            variant="default"
            disabled={index === currentIndex}
            onClick={() => restoreMask(mask)}
          >
            {index === currentIndex ? "Current" : "Restore"}
          </Button>
        </Stack>
      ))}
    </SimpleGrid>
  );
}
