import { Anchor, Group, Menu, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { Fragment } from "react";
import { getShapeState, IGNORE_TRACK_ID, isUnreviewed, type Shape } from "../../../shared/annotations/shapes";
import { getRecommendationQuery, getTimelineQuery } from "../../../shared/api/queries";
import { ShapeStateIcon } from "../../../shared/components/ShapeStateIcon";
import { formatCssColor, getTrackColor } from "../../../shared/rendering/colors";
import { STATE_ICONS } from "../../../shared/rendering/stateIcons";
import { capitalizeText, formatCount } from "../../../shared/ui/format";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { OverflowMenu } from "../../../shared/ui/OverflowMenu";
import { CommandButton, CommandIcon, CommandMenuItem } from "../common/CommandButton";
import type { CommandName } from "../common/commands";
import { useEditor, useEditorState, useSelectedShape, useTrack, useTrackName } from "../common/context";
import { focusStage } from "../common/focus";
import { CommentList } from "../workflow/CommentList";
import { TrackReview, TransitionMenuItem } from "../workflow/TrackReview";
import styles from "./panels.module.css";

const ICON_COMMANDS: CommandName[] = [
  "accept",
  "bringToFront",
  "sendToBack",
  "propagateBackward",
  "propagateForward",
  "history",
];
const MENU_COMMANDS: CommandName[] = ["outside", "markOutsideToEnd", "split", "merge", "swap"];

export function ObjectPanel() {
  const selectedTrackId = useEditorState((state) => state.selectedTrackId);
  const name = useTrackName(selectedTrackId);
  if (selectedTrackId === null) return null;
  return (
    <section className={styles.section} aria-label="Selected object">
      <Group gap={8} wrap="nowrap" h={24}>
        <span className="swatch" style={{ background: formatCssColor(getTrackColor(selectedTrackId)) }} />
        <Text component="h2" size="sm" fw={650} flex={1} truncate>
          {name}
        </Text>
        {selectedTrackId !== IGNORE_TRACK_ID && <TrackMenu trackId={selectedTrackId} />}
      </Group>
      {selectedTrackId === IGNORE_TRACK_ID ? (
        <Text size="xs" c="dimmed">
          Scoring skips what lies here, in this frame. Every drawing tool works on it, and objects keep their
          pixels.
        </Text>
      ) : (
        <>
          <TrackReview trackId={selectedTrackId} />
          <CommentList trackId={selectedTrackId} />
          <MaskStatus />
          <Group gap={0} justify="space-between" mx={-4}>
            {ICON_COMMANDS.map((command) => (
              <CommandIcon key={command} name={command} />
            ))}
          </Group>
          <KeyframeRecommendation trackId={selectedTrackId} />
          <Group gap={6} wrap="nowrap">
            <CommandButton name="markNothingVisible" px={8} flex="auto">
              Nothing visible
            </CommandButton>
            <CommandButton name="sheet" px={8} flex="auto">
              Sheet
            </CommandButton>
          </Group>
        </>
      )}
    </section>
  );
}

function describeShape(shape: Shape): { title: string; detail: string } {
  const state = getShapeState(shape);
  const origin =
    shape.origin === "proposal" && state === "generated" ? "Imported proposal" : STATE_ICONS[state].name;
  const title = shape.mask?.area === 0 && !shape.provisional ? `${origin}: nothing visible` : origin;
  if (state === "box" || shape.provisional) return { title, detail: "Waiting for the model" };
  if (!isUnreviewed(shape)) return { title, detail: "No job will change it" };
  const notes = [
    shape.reason,
    shape.previousMask && "changed by the last regeneration",
    shape.stale && "being remade",
  ];
  return { title, detail: capitalizeText(notes.filter(Boolean).join("; ") || "not checked yet") };
}

function MaskStatus() {
  const editor = useEditor();
  const shape = useSelectedShape();
  const hasFrame = useEditorState(({ displayedFrame }) => displayedFrame !== null);
  const placeholder = hasFrame
    ? { title: "Not in this frame", detail: "Draw here to add it" }
    : { title: "Loading", detail: "" };
  const { title, detail } = shape ? describeShape(shape) : placeholder;
  return (
    <div className={styles.maskStatus}>
      <ShapeStateIcon state={shape ? getShapeState(shape) : "box"} />
      <strong>{title}</strong>
      <span>{editor.formatReason(detail)}</span>
    </div>
  );
}

function KeyframeRecommendation({ trackId }: { trackId: number }) {
  const editor = useEditor();
  const recommendation = useQuery(getRecommendationQuery(editor.sequence.id, trackId)).data;
  const suggestedFrames = recommendation?.suggested_frames ?? [];
  const isInOneFrame = useQuery(getTimelineQuery(trackId)).data?.frames.length === 1;
  if (isInOneFrame && editor.sequence.frames.length > 1) {
    return (
      <Text size="xs" c="dimmed" mih={34}>
        It is in one frame only. <KeyLabel>T</KeyLabel> follows it forward, and <KeyLabel>Shift+T</KeyLabel>{" "}
        backward.
      </Text>
    );
  }
  return (
    <Text size="xs" c="dimmed" mih={34}>
      {recommendation?.trustworthy && "All masks of this track look trustworthy. "}
      {!!recommendation?.doubtful &&
        `${formatCount(recommendation.doubtful, "doubtful mask")} in this track. `}
      {suggestedFrames.length > 0 && "Best frames to draw: "}
      {suggestedFrames.map((frame, index) => (
        <Fragment key={frame}>
          {index > 0 && ", "}
          <Anchor
            component="button"
            inherit
            fw={600}
            underline="always"
            aria-label={`Go to frame ${frame}`}
            onClick={() => editor.player.goToFrame(frame)}
          >
            {frame}
          </Anchor>
        </Fragment>
      ))}
    </Text>
  );
}

function TrackMenu({ trackId }: { trackId: number }) {
  const editor = useEditor();
  const classId = useTrack(trackId)?.class_id;
  const classes = useEditorState(({ project }) => project.classes);
  return (
    <OverflowMenu label="Track actions" width={330} returnFocus={false} onClose={focusStage}>
      <TransitionMenuItem trackId={trackId} />
      {MENU_COMMANDS.map((command) => (
        <CommandMenuItem key={command} name={command} />
      ))}
      <CommandMenuItem name="delete" color="red.4" />
      <Menu.Divider />
      <Menu.Label>Class</Menu.Label>
      {classes.map(({ id, name }) => (
        <Menu.Item
          key={id}
          leftSection={<Check size={15} visibility={id === classId ? undefined : "hidden"} />}
          aria-current={id === classId}
          onClick={() => id !== classId && editor.trackEdits.setClass(id)}
        >
          {name}
        </Menu.Item>
      ))}
    </OverflowMenu>
  );
}
