import { Loader } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Clock, TriangleAlert } from "lucide-react";
import { type ComponentProps, memo, useEffect, useRef } from "react";
import { findFrameIndex } from "../../../shared/annotations/frameIndex";
import { getTimelineQuery } from "../../../shared/api/queries";
import { TrackStateIcon } from "../../../shared/components/TrackStateBadge";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { useEditor, useEditorState, useTrackName } from "../common/context";
import { drawRow, ROW_HEIGHT } from "./drawRow";
import type { TimelineScale } from "./scale";
import styles from "./timeline.module.css";

interface TimelineRowProps {
  trackId: number;
  top: number;
  scale: TimelineScale;
  scrubHandlers: Pick<ComponentProps<"canvas">, "onPointerDown" | "onPointerMove">;
}

const JOB_ICONS = {
  running: <Loader size={12} role="img" aria-label="A job is running" />,
  queued: <Clock size={12} color="var(--muted)" role="img" aria-label="A job is waiting" />,
  failed: <TriangleAlert size={12} color="var(--mantine-color-red-4)" role="img" aria-label="A job failed" />,
  done: null,
  cancelled: null,
};

export const TimelineRow = memo(function TimelineRow({
  trackId,
  top,
  scale,
  scrubHandlers,
}: TimelineRowProps) {
  const editor = useEditor();
  const name = useTrackName(trackId);
  const isSelected = useEditorState((state) => state.selectedTrackId === trackId);
  const jobState = useEditorState(({ jobs }) => jobs.find(({ track_id }) => track_id === trackId)?.state);
  const state = useEditorState(({ tracks }) => tracks.get(trackId)?.state);
  const timeline = useQuery(getTimelineQuery(trackId)).data;
  const canvasRef = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const context = canvasRef.current!.getContext("2d")!;
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    if (timeline) drawRow(context, timeline, editor.sequence.frames, scale);
  }, [editor, timeline, scale]);

  const goToTrack = () => {
    const { pairingMode, frame } = editor.state;
    editor.selectTrack(trackId);
    if (timeline?.frames.length && !pairingMode)
      editor.player.goToFrame(timeline.frames[findFrameIndex(timeline.frames, frame)]);
  };
  const countFramesInState = (stateCode: string) => timeline!.states.split(stateCode).length - 1;
  const summary =
    timeline &&
    `${name}: frames ${timeline.frames[0]} to ${timeline.frames.at(-1)}, ${countFramesInState("m")} manual, ${countFramesInState("a")} accepted, ` +
      `${countFramesInState("g")} generated, ${countFramesInState("d")} doubtful, ${countFramesInState("b")} without a mask, ${timeline.changed.length} changed`;
  return (
    <div className={styles.row} style={{ top, height: ROW_HEIGHT }} data-selected={isSelected}>
      <button aria-current={isSelected} onClick={goToTrack}>
        <span className="swatch" style={{ background: formatCssColor(getTrackColor(trackId)) }} />
        <span className="truncate" style={{ marginRight: "auto" }}>
          {name}
        </span>
        {jobState && JOB_ICONS[jobState]}
        {state && state !== "to_do" && <TrackStateIcon state={state} />}
      </button>
      <canvas
        ref={canvasRef}
        role="img"
        aria-label={summary ?? name!}
        width={Math.round(scale.width * devicePixelRatio)}
        height={Math.round(ROW_HEIGHT * devicePixelRatio)}
        style={{ width: scale.width }}
        onPointerDownCapture={() => editor.selectTrack(trackId)}
        {...scrubHandlers}
      />
    </div>
  );
});
