import { IGNORE_TRACK_ID } from "../../../shared/annotations/shapes";
import { EMPTY_MASK, type Mask } from "../../../shared/masks/mask";
import { getTrackColor, PREVIOUS_MASK_COLOR, type Rgb, WHITE } from "../../../shared/rendering/colors";
import type { StyledMask } from "../../../shared/rendering/paint";
import type { Editor } from "../../model/editor";
import { getPreferences } from "../../model/state/preferences";
import type { ToolPreview } from "../../model/state/tool";

/**
 * Returns the masks to paint, from back to front. `pixelRatio` is the number of device pixels per CSS pixel.
 */
export function buildStyledMasks(editor: Editor, preview: ToolPreview, pixelRatio: number): StyledMask[] {
  const { displayedFrame, selectedTrackId } = editor.state;
  if (!displayedFrame) return [];
  const preferences = getPreferences();
  const opacity = preferences.outlineOnly ? 0 : preferences.opacity;
  const [thinWidth, thickWidth] = [Math.round(pixelRatio), Math.round(2 * pixelRatio)];
  const createFilledMask = (trackId: number, mask: Mask, isHighlighted: boolean): StyledMask => ({
    mask,
    color: getTrackColor(trackId),
    opacity: selectedTrackId === null || isHighlighted ? opacity : opacity * 0.4,
    isFaint: !isHighlighted && (selectedTrackId !== null || trackId === IGNORE_TRACK_ID),
    outlineWidth: isHighlighted ? thickWidth : thinWidth,
    isHatched: trackId === IGNORE_TRACK_ID,
  });
  const createDashedMask = (mask: Mask, color: Rgb): StyledMask => ({
    mask,
    color,
    opacity: 0,
    outlineWidth: thinWidth,
    isDashed: true,
  });

  const visibleShapes = displayedFrame.shapes.filter(({ trackId }) => editor.isVisible(trackId));
  const selectedShape = visibleShapes.find(({ trackId }) => trackId === selectedTrackId);
  const masks = visibleShapes
    .filter((shape) => shape !== selectedShape)
    .map(({ trackId, mask }) =>
      createFilledMask(trackId, mask ?? EMPTY_MASK, trackId === preview.hoveredTrackId),
    );
  if (editor.isVisible(selectedTrackId ?? -1)) {
    const draftMask = editor.isFrameLoaded ? preview.draftMask : undefined;
    masks.push(createFilledMask(selectedTrackId ?? -1, draftMask ?? selectedShape?.mask ?? EMPTY_MASK, true));
  }
  if (preferences.showsPreviousFrame && editor.isFrameLoaded && editor.player.frameIndex > 0) {
    for (const { trackId, mask } of editor.player.getShapes(editor.player.getFrameAtOffset(-1))) {
      const isIncluded =
        selectedTrackId === null
          ? trackId !== IGNORE_TRACK_ID && editor.isVisible(trackId)
          : trackId === selectedTrackId;
      if (mask && isIncluded) masks.push(createDashedMask(mask, WHITE));
    }
  }
  if (preferences.showChanges && !editor.state.isToolBusy && selectedShape?.previousMask)
    masks.push(createDashedMask(selectedShape.previousMask, PREVIOUS_MASK_COLOR));
  if (preview.suggestedMask)
    masks.push({ ...createDashedMask(preview.suggestedMask, WHITE), outlineWidth: thickWidth });
  return masks;
}
