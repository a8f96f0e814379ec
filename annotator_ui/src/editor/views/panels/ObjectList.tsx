import { Text } from "@mantine/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { Eye, EyeOff, Lock, LockOpen } from "lucide-react";
import { memo, useEffect, useMemo, useRef } from "react";
import { getShapeState, IGNORE_TRACK_ID, type ShapeState } from "../../../shared/annotations/shapes";
import { ShapeStateIcon } from "../../../shared/components/ShapeStateIcon";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { CommandIcon } from "../common/CommandButton";
import { useEditor, useEditorState, useTrackName } from "../common/context";
import styles from "./panels.module.css";

const ROW_HEIGHT = 28;

export function ObjectList() {
  const shapes = useEditorState(({ displayedFrame }) => displayedFrame?.shapes);
  const selectedTrackId = useEditorState((state) => state.selectedTrackId);
  const isSolo = useEditorState((state) => state.isSolo);
  const tracks = useEditorState((state) => state.tracks);
  const trackIndices = useMemo(() => new Map([...tracks.keys()].map((id, index) => [id, index])), [tracks]);
  const getTrackIndex = (trackId: number) => trackIndices.get(trackId) ?? trackIndices.size;
  const rows = (shapes ?? [])
    .filter(({ trackId, mask }) => trackId !== IGNORE_TRACK_ID || mask?.area)
    .sort((a, b) => getTrackIndex(a.trackId) - getTrackIndex(b.trackId));

  const scrollRef = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scrollRef.current,
    estimateSize: () => ROW_HEIGHT,
  });
  const selectedRowIndex = rows.findIndex(({ trackId }) => trackId === selectedTrackId);
  useEffect(() => {
    if (selectedRowIndex >= 0) virtualizer.scrollToIndex(selectedRowIndex);
  }, [virtualizer, selectedRowIndex]);

  return (
    <>
      <div className={styles.listHeader}>
        <h2 className={styles.heading}>
          In this frame: {rows.filter(({ trackId }) => trackId !== IGNORE_TRACK_ID).length}
        </h2>
        <CommandIcon name="solo" size={26} isPressed={isSolo} />
      </div>
      <div ref={scrollRef} className={styles.objects}>
        {shapes && rows.length === 0 && (
          <Text size="xs" c="dimmed" px={8}>
            No objects here. Press <KeyLabel>Shift+N</KeyLabel> and click on one to add it.
          </Text>
        )}
        <div
          role="list"
          aria-label="Objects in this frame"
          style={{ position: "relative", height: virtualizer.getTotalSize() }}
        >
          {virtualizer.getVirtualItems().map(({ index, start }) => (
            <ObjectRow
              key={rows[index].trackId}
              trackId={rows[index].trackId}
              state={getShapeState(rows[index])}
              top={start}
            />
          ))}
        </div>
      </div>
    </>
  );
}

const ObjectRow = memo(function ObjectRow({
  trackId,
  state,
  top,
}: {
  trackId: number;
  state: ShapeState;
  top: number;
}) {
  const editor = useEditor();
  const name = useTrackName(trackId);
  const isSelected = useEditorState((editorState) => editorState.selectedTrackId === trackId);
  const isHidden = useEditorState((editorState) => editorState.hiddenTrackIds.has(trackId));
  const isLocked = useEditorState((editorState) => editorState.lockedTrackIds.has(trackId));
  return (
    <div role="listitem" className={styles.object} style={{ top }} data-selected={isSelected}>
      <button
        aria-current={isSelected}
        onClick={() => editor.selectTrack(trackId)}
        onDoubleClick={() => editor.camera.fitObject()}
      >
        <span className="swatch" style={{ background: formatCssColor(getTrackColor(trackId)) }} />
        <span className="truncate" style={{ marginRight: "auto" }}>
          {name}
        </span>
        {trackId !== IGNORE_TRACK_ID && <ShapeStateIcon state={state} />}
      </button>
      <button
        aria-label={`Lock ${name}`}
        aria-pressed={isLocked}
        onClick={() => editor.toggleTrackFlag("lockedTrackIds", trackId)}
      >
        {isLocked ? <Lock size={14} /> : <LockOpen size={14} />}
      </button>
      <button
        aria-label={`Hide ${name}`}
        aria-pressed={isHidden}
        onClick={() => editor.toggleTrackFlag("hiddenTrackIds", trackId)}
      >
        {isHidden ? <EyeOff size={14} /> : <Eye size={14} />}
      </button>
    </div>
  );
});
