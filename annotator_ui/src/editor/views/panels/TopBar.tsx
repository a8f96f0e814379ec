import { Anchor, Button, Divider, Group, Loader, Popover, Space, Stack, Text } from "@mantine/core";
import { Clock, Pause } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { AccountMenu } from "../../../layout/AccountMenu";
import { SaveStatus } from "../../../layout/SaveStatus";
import { isJobActive } from "../../../shared/api/jobs";
import { ActiveJobs } from "../../../shared/components/JobList";
import { getProjectPath } from "../../../shared/routes";
import { formatCount } from "../../../shared/ui/format";
import { Logo } from "../../../shared/ui/Logo";
import { CommandIcon } from "../common/CommandButton";
import { useEditor, useEditorState } from "../common/context";
import { focusStage } from "../common/focus";
import { Presence } from "../workflow/Presence";
import styles from "./panels.module.css";
import { ViewMenu } from "./ViewMenu";

export function TopBar() {
  const { name, project } = useEditor().sequence;
  return (
    <header className={styles.topBar}>
      <Group gap={10} wrap="nowrap">
        <Link href="/" aria-label="All projects">
          <Logo />
        </Link>
        <Anchor component={Link} href={getProjectPath(project.id)} size="sm" c="dimmed" truncate>
          {project.name}
        </Anchor>
        <Text c="dark.3">/</Text>
        <Text component="h1" size="sm" fw={600} truncate mr="xs">
          {name}
        </Text>
        <EditorSaveStatus />
      </Group>
      <PlaybackControls />
      <Group gap={2} justify="flex-end" wrap="nowrap">
        <JobsPopover />
        <Presence />
        <UndoButtons />
        <Divider orientation="vertical" m={6} />
        <ViewMenu />
        <CommandIcon name="help" />
        <Space w={6} />
        <AccountMenu />
      </Group>
    </header>
  );
}

const EditorSaveStatus = () => (
  <SaveStatus isDrawingActive={useEditorState(({ isToolBusy }) => isToolBusy)} />
);

function UndoButtons() {
  const undoText = useEditorState(({ undoLabel }) => undoLabel?.toLowerCase());
  const redoText = useEditorState(({ redoLabel }) => redoLabel?.toLowerCase());
  return (
    <>
      <CommandIcon name="undo" title={undoText && `Undo: ${undoText}`} disabled={!undoText} />
      <CommandIcon name="redo" title={redoText && `Redo: ${redoText}`} disabled={!redoText} />
    </>
  );
}

function PlaybackControls() {
  const isPlaying = useEditorState((state) => state.isPlaying);
  const lastFrame = useEditor().sequence.frames.at(-1);
  return (
    <Group gap={2} wrap="nowrap" component="nav" aria-label="Frames">
      <CommandIcon name="firstFrame" />
      <CommandIcon name="jumpBack" />
      <CommandIcon name="previousFrame" />
      <CommandIcon name="play" icon={isPlaying ? Pause : undefined} isPressed={isPlaying} />
      <CommandIcon name="nextFrame" />
      <CommandIcon name="jumpForward" />
      <CommandIcon name="lastFrame" />
      <FrameNumberInput />
      <Text size="xs" c="dimmed" ml={4}>
        / {lastFrame}
      </Text>
    </Group>
  );
}

function FrameNumberInput() {
  const editor = useEditor();
  const frame = useEditorState((state) => state.frame);
  const [inputText, setInputText] = useState<string | null>(null);
  return (
    <input
      className={styles.frameNumber}
      aria-label="Frame number"
      inputMode="numeric"
      value={inputText ?? frame}
      onFocus={({ target }) => target.select()}
      onChange={({ target }) => setInputText(target.value.replace(/\D/g, ""))}
      onBlur={() => setInputText(null)}
      onKeyDown={({ key }) => {
        if (key === "Enter" && inputText) editor.player.goToFrame(Number(inputText));
        if (key === "Enter" || key === "Escape") focusStage();
      }}
    />
  );
}

function JobsPopover() {
  const editor = useEditor();
  const jobs = useEditorState((state) => state.jobs).filter(isJobActive);
  if (jobs.length === 0) return null;
  return (
    <Popover width={380} shadow="lg" trapFocus>
      <Popover.Target>
        <Button
          size="compact-sm"
          variant="subtle"
          color="gray"
          fz="xs"
          leftSection={
            jobs.some(({ state }) => state === "running") ? <Loader size={13} /> : <Clock size={13} />
          }
        >
          {formatCount(jobs.length, "job")}
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="sm">
          <ActiveJobs
            jobs={jobs}
            getSubject={({ track_id }) => (track_id ? editor.getTrackName(track_id) : undefined)}
          />
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}
