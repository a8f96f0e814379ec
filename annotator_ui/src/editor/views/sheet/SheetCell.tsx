import { useHover } from "@mantine/hooks";
import { Check, MessageSquareText, RefreshCw } from "lucide-react";
import { useEffect, useState } from "react";
import { getShapeState, isUnreviewed, type Shape } from "../../../shared/annotations/shapes";
import type { Schemas } from "../../../shared/api/types";
import { ShapeStateIcon } from "../../../shared/components/ShapeStateIcon";
import type { Mask, Size } from "../../../shared/masks/mask";
import { formatCssColor, PREVIOUS_MASK_COLOR } from "../../../shared/rendering/colors";
import { STATE_ICONS } from "../../../shared/rendering/stateIcons";
import { formatCount } from "../../../shared/ui/format";
import { useEditor } from "../common/context";
import { EditorCrop } from "../common/EditorCrop";
import { CAPTION_HEIGHT, getCropBounds } from "./layout";
import styles from "./sheet.module.css";
import { MIN_DISPLAY_MILLISECONDS } from "./useViewedCells";

interface SheetCellProps {
  frame: number;
  shape: Shape;
  size: Size;
  /** The number of frames immediately before this one in which the track has no box. */
  gapFrameCount: number;
  isChecked: boolean;
  comments: readonly Schemas["CommentView"][];
  isViewed: boolean;
  onViewed: (frame: number, mask: Mask | null) => void;
  onToggle: (isRange: boolean) => void;
  onOpen: () => void;
}

export function SheetCell({
  frame,
  shape,
  size,
  gapFrameCount,
  isChecked,
  comments,
  isViewed,
  onViewed,
  onToggle,
  onOpen,
}: SheetCellProps) {
  const editor = useEditor();
  const { hovered: isHovered, ref } = useHover<HTMLButtonElement>();
  const { mask, previousMask, reason } = shape;
  const [isImageLoaded, setImageLoaded] = useState(false);
  useEffect(() => {
    if (isViewed || !isImageLoaded) return;
    const timer = setTimeout(() => onViewed(frame, mask), MIN_DISPLAY_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [isViewed, isImageLoaded, onViewed, frame, mask]);
  const state = getShapeState(shape);
  const needsReview = isUnreviewed(shape);
  const notes = [
    `Frame ${frame}`,
    STATE_ICONS[state].name,
    needsReview && reason && editor.formatReason(reason),
    previousMask && "changed by the last regeneration",
    gapFrameCount > 0 && `after ${formatCount(gapFrameCount, "frame")} without the object`,
    ...comments.map(({ author, text }) => `${author}: ${text}`),
  ];
  const label = notes.filter(Boolean).join(", ");
  return (
    <button
      ref={ref}
      className={styles.cell}
      role={needsReview ? "checkbox" : undefined}
      aria-checked={needsReview ? isChecked : undefined}
      aria-label={label}
      title={label}
      data-frame={frame}
      data-gap={gapFrameCount > 0 || undefined}
      onClick={({ shiftKey }) => onToggle(shiftKey)}
      onDoubleClick={onOpen}
      onKeyDown={({ key, ctrlKey, metaKey, shiftKey }) =>
        key === "Enter" && !(ctrlKey || metaKey || shiftKey) && onOpen()
      }
    >
      <EditorCrop
        frame={frame}
        bounds={getCropBounds(shape)}
        size={size}
        mask={mask}
        previousMask={isHovered ? previousMask : null}
        onImageLoad={() => setImageLoaded(true)}
      />
      {comments.length > 0 && <MessageSquareText className={styles.commentIcon} size={20} />}
      {previousMask && (
        <RefreshCw className={styles.changedIcon} size={14} color={formatCssColor(PREVIOUS_MASK_COLOR)} />
      )}
      <span className={styles.caption} style={{ height: CAPTION_HEIGHT }}>
        <ShapeStateIcon state={state} size={9} />
        {frame}
        {needsReview && (
          <span className={styles.checkbox}>
            {isChecked && <Check size={11} style={{ strokeWidth: 3.5 }} />}
          </span>
        )}
      </span>
    </button>
  );
}
