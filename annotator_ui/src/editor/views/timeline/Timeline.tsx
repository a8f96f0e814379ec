import { ActionIcon, Text } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useVirtualizer } from "@tanstack/react-virtual";
import { range } from "es-toolkit";
import { Minus, Plus } from "lucide-react";
import { memo, type PointerEvent, useEffect, useMemo, useRef, useState } from "react";
import { ShapeStateIcon } from "../../../shared/components/ShapeStateIcon";
import { clampValue } from "../../../shared/masks/rect";
import { formatCssColor, PREVIOUS_MASK_COLOR } from "../../../shared/rendering/colors";
import { STATE_ICONS } from "../../../shared/rendering/stateIcons";
import { formatCount } from "../../../shared/ui/format";
import { useEditor, useEditorState } from "../common/context";
import { BAR_STYLES, ROW_HEIGHT } from "./drawRow";
import { LabeledRangesBar, LabeledRangesButton } from "./LabeledRanges";
import { computeTickStep, mapIndexToX, mapXToIndex, type TimelineScale, zoomScale } from "./scale";
import styles from "./timeline.module.css";
import { TimelineRow } from "./TimelineRow";

export function Timeline() {
  const editor = useEditor();
  const { frames } = editor.sequence;
  const tracks = useEditorState((state) => state.tracks);
  const trackIds = useMemo(() => [...tracks.keys()], [tracks]);
  const { ref: rulerRef, width } = useElementSize();
  const [{ start, length }, setVisibleRange] = useState({ start: 0, length: frames.length });
  const scale = useMemo(() => ({ start, length, width: Math.max(width, 1) }), [start, length, width]);
  const zoomTimeline = (factor: number, anchor = editor.player.frameIndex + 0.5) =>
    setVisibleRange(zoomScale(scale, factor, anchor, frames.length));

  const offscreenIndex = useEditorState(() => {
    const { frameIndex } = editor.player;
    return frameIndex + 1 <= start || frameIndex >= start + length ? frameIndex : null;
  });
  useEffect(() => {
    if (offscreenIndex === null) return;
    setVisibleRange(({ length }) => ({
      length,
      start: clampValue(offscreenIndex - length / 2, 0, frames.length - length),
    }));
  }, [offscreenIndex, frames]);

  const scrubHandlers = useMemo(() => {
    const scrubToPointer = ({ currentTarget, clientX }: PointerEvent) => {
      const x = clampValue(clientX - currentTarget.getBoundingClientRect().left, 0, scale.width - 0.01);
      editor.player.goToFrame(frames[Math.floor(mapXToIndex(scale, x))]);
    };
    return {
      onPointerDown: (event: PointerEvent) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        scrubToPointer(event);
      },
      onPointerMove: (event: PointerEvent) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && scrubToPointer(event),
    };
  }, [editor, frames, scale]);

  const scrollRef = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: trackIds.length,
    getScrollElement: () => scrollRef.current,
    estimateSize: () => ROW_HEIGHT,
  });
  const selectedRowIndex = trackIds.indexOf(useEditorState(({ selectedTrackId }) => selectedTrackId ?? NaN));
  useEffect(() => {
    if (selectedRowIndex >= 0) virtualizer.scrollToIndex(selectedRowIndex);
  }, [virtualizer, selectedRowIndex]);

  return (
    <section className={styles.timeline} aria-label="Timeline">
      <div className={styles.header}>
        <strong>{formatCount(trackIds.length, "track")}</strong>
        <TimelineLegend />
        <LabeledRangesButton />
        <ActionIcon.Group ml="auto">
          <ActionIcon
            variant="subtle"
            color="gray"
            size={24}
            aria-label="Show more frames"
            onClick={() => zoomTimeline(1 / 3)}
          >
            <Minus size={14} />
          </ActionIcon>
          <ActionIcon
            variant="subtle"
            color="gray"
            size={24}
            aria-label="Show fewer frames"
            onClick={() => zoomTimeline(3)}
          >
            <Plus size={14} />
          </ActionIcon>
        </ActionIcon.Group>
      </div>
      <div
        ref={rulerRef}
        className={styles.ruler}
        aria-hidden
        onWheel={({ deltaY }) => zoomTimeline(Math.exp(-clampValue(deltaY, -150, 150) * 0.003))}
        {...scrubHandlers}
      >
        <RulerTicks scale={scale} frames={frames} />
        <LabeledRangesBar scale={scale} />
      </div>
      <div ref={scrollRef} className={styles.rows}>
        {trackIds.length === 0 && (
          <Text size="xs" c="dimmed" ta="center" mt="lg">
            Each object that you add gets a row here.
          </Text>
        )}
        <div style={{ position: "relative", height: virtualizer.getTotalSize() }}>
          {virtualizer.getVirtualItems().map(({ index, start: top }) => (
            <TimelineRow
              key={trackIds[index]}
              trackId={trackIds[index]}
              top={top}
              scale={scale}
              scrubHandlers={scrubHandlers}
            />
          ))}
        </div>
      </div>
      <Playhead scale={scale} />
    </section>
  );
}

const TimelineLegend = memo(function TimelineLegend() {
  const renderBar = (height: number, background: string, width = 14) => (
    <i style={{ width, height, background }} />
  );
  return (
    <>
      <span>
        <ShapeStateIcon state="manual" size={10} /> {STATE_ICONS.manual.name}
      </span>
      <span>
        {renderBar(...BAR_STYLES.a)} {STATE_ICONS.approved.name}
      </span>
      <span>
        {renderBar(...BAR_STYLES.g)} {STATE_ICONS.generated.name}
      </span>
      <span>
        <ShapeStateIcon state="uncertain" size={10} /> {STATE_ICONS.uncertain.name}
      </span>
      <span>
        {renderBar(...BAR_STYLES.b)} {STATE_ICONS.box.name}
      </span>
      <span>{renderBar(8, "white", 2)} Drawn box</span>
      <span>{renderBar(3, formatCssColor(PREVIOUS_MASK_COLOR), 3)} Changed by a fix</span>
    </>
  );
});

function RulerTicks({ scale, frames }: { scale: TimelineScale; frames: readonly number[] }) {
  const step = computeTickStep(scale);
  // The offset keeps the labels on round frame numbers when the sequence starts at frame 1.
  const firstTickIndex = Math.ceil((scale.start + frames[0]) / step) * step - frames[0];
  return range(firstTickIndex, Math.min(Math.ceil(scale.start + scale.length), frames.length), step).map(
    (index) => (
      <span key={index} style={{ left: mapIndexToX(scale, index + 0.5) }}>
        {frames[index]}
      </span>
    ),
  );
}

function Playhead({ scale }: { scale: TimelineScale }) {
  const { player } = useEditor();
  const x = useEditorState(() => clampValue(mapIndexToX(scale, player.frameIndex + 0.5), 0, scale.width));
  return <div className={styles.playhead} style={{ transform: `translateX(${x}px)` }} />;
}
