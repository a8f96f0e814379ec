import { Skeleton, Text, UnstyledButton } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { createFrameSource } from "../../../shared/annotations/frameSource";
import { getShapeBounds } from "../../../shared/annotations/shapes";
import { expandRect, getHeight, getWidth } from "../../../shared/masks/rect";
import {
  getSuggestionLocation,
  showSuggestion,
  type Suggestion,
  type SuggestionSide,
} from "../../model/suggestions";
import { useEditor, useEditorState } from "../common/context";
import { EditorCrop } from "../common/EditorCrop";

const CROP_SIZE = { width: 130, height: 104 };
// The crop includes a margin, because the background helps to distinguish similar objects.
const CONTEXT_MARGIN_FRACTION = 0.4;

/** Displays the object on one `side` of the suggested change. A click navigates to that frame. */
export function SuggestionPreview({ suggestion, side }: { suggestion: Suggestion; side: SuggestionSide }) {
  const editor = useEditor();
  const { trackId, frame } = getSuggestionLocation(suggestion, side);
  const isCurrentFrame = useEditorState((state) => state.frame === frame);
  const shapes = useQuery({
    queryKey: ["frame", editor.sequence.id, frame, trackId],
    queryFn: ({ signal }) => createFrameSource(editor.sequence).fetchShapes(frame, signal),
    structuralSharing: false,
  }).data;
  const shape = shapes?.find((candidate) => candidate.trackId === trackId);
  const bounds = shape && getShapeBounds(shape);
  return (
    <UnstyledButton aria-current={isCurrentFrame} onClick={() => showSuggestion(editor, suggestion, side)}>
      {bounds ? (
        <EditorCrop
          frame={frame}
          bounds={expandRect(bounds, CONTEXT_MARGIN_FRACTION * Math.max(getWidth(bounds), getHeight(bounds)))}
          size={CROP_SIZE}
          mask={shape.mask}
          outlineOnly
        />
      ) : (
        <Skeleton w={CROP_SIZE.width} h={CROP_SIZE.height} animate={false} />
      )}
      <Text size="xs" ta="center" mt={2} c={isCurrentFrame ? undefined : "dimmed"}>
        Frame {frame}
      </Text>
    </UnstyledButton>
  );
}
