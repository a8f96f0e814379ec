import { ActionIcon, Button, Group, Menu, Tooltip } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { BadgeCheck, Check, Undo2, UserRoundPlus } from "lucide-react";
import { useHasRole } from "../../../session/session";
import { canBeSentBack, isSubmitted } from "../../../shared/annotations/trackStates";
import { getUnassignedLabel } from "../../../shared/api/assignments";
import { getMembersQuery, getTimelineQuery } from "../../../shared/api/queries";
import type { Track } from "../../../shared/api/types";
import { TrackStateBadge } from "../../../shared/components/TrackStateBadge";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { UserAvatar } from "../../../shared/ui/UserLabel";
import { CommandButton, CommandIcon, CommandMenuItem } from "../common/CommandButton";
import { COMMANDS } from "../common/commands";
import { useEditor, useTrack } from "../common/context";
import { focusStage } from "../common/focus";

const useIsFullyReviewed = (trackId: number) =>
  /^[ma]+$/.test(useQuery(getTimelineQuery(trackId)).data?.states ?? "");
const useCanReview = () => useHasRole(useEditor().sequence.project.id, "reviewer");

/** Displays a track's review state, its assignee and the button for its next transition. */
export function TrackReview({ trackId }: { trackId: number }) {
  const editor = useEditor();
  const track = useTrack(trackId);
  const canReview = useCanReview();
  const isFullyReviewed = useIsFullyReviewed(trackId);
  return (
    <Group gap={6} wrap="nowrap" h={26} role="group" aria-label="Track state">
      <TrackStateBadge state={track?.state ?? "in_progress"} />
      {track && <TrackAssignee track={track} />}
      <Group gap={2} ml="auto" wrap="nowrap">
        <CommandIcon name="comment" size={26} />
        {track && !isSubmitted(track) && (
          <CommandButton
            name="submitTrack"
            variant={isFullyReviewed ? "filled" : "default"}
            size="compact-xs"
            h={26}
            rightSection={null}
          >
            Hand in
          </CommandButton>
        )}
        {track?.state === "in_review" && canReview && (
          <Button size="compact-xs" h={26} onClick={() => COMMANDS.sheet.runCommand(editor)}>
            Review
          </Button>
        )}
      </Group>
    </Group>
  );
}

/** Displays the assignee's avatar. For a lead, it opens a menu that changes the assignee. */
function TrackAssignee({ track }: { track: Track }) {
  const { transitions, sequence } = useEditor();
  const members = useQuery({ ...getMembersQuery(sequence.project.id), staleTime: 60_000 }).data ?? [];
  const canAssign = useHasRole(sequence.project.id, "lead");
  const assignee = members.find(({ id }) => id === (track.assignee_id ?? sequence.assignee_id));
  const label = assignee ? `Assigned to ${assignee.name}` : "Assign the track";
  const avatar = assignee && <UserAvatar name={assignee.name} size={22} role="img" aria-label={label} />;
  if (!canAssign) return avatar && <Tooltip label={label}>{avatar}</Tooltip>;
  const assigneeOptions = [{ id: null, name: getUnassignedLabel(sequence) }, ...members];
  return (
    <Menu shadow="lg" width={230} returnFocus={false} onClose={focusStage}>
      <Menu.Target>
        <Tooltip label={label}>
          <ActionIcon variant="subtle" color="gray" size={26} radius="xl" aria-label={label}>
            {avatar ?? <UserRoundPlus size={15} />}
          </ActionIcon>
        </Tooltip>
      </Menu.Target>
      <Menu.Dropdown mah="50vh" style={{ overflowY: "auto" }}>
        <Menu.Label>Assign to</Menu.Label>
        {assigneeOptions.map(({ id, name }) => (
          <Menu.Item
            key={id}
            leftSection={<Check size={15} visibility={id === track.assignee_id ? undefined : "hidden"} />}
            onClick={() => transitions.assignSelectedTrack(id)}
          >
            {name}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

/** Renders the menu item that submits the track for review, or withdraws it from review. */
export function TransitionMenuItem({ trackId }: { trackId: number }) {
  const { transitions } = useEditor();
  const track = useTrack(trackId);
  const canReview = useCanReview();
  if (!track || (track.state === "approved" && !canReview)) return null;
  if (!isSubmitted(track)) return <CommandMenuItem name="submitTrack" />;
  return (
    <Menu.Item leftSection={<Undo2 size={15} />} onClick={() => transitions.withdrawTrack()}>
      {track.state === "approved" ? "Withdraw the approval" : "Take back from review"}
    </Menu.Item>
  );
}

interface TrackReviewButtonsProps {
  trackId: number;
  /** The value is false until every mask on the current page has been displayed. */
  canApprove: boolean;
  onApprove: () => void;
  onSendBack: () => void;
}

/** Renders the contact sheet's buttons that submit, approve or send back the whole track. */
export function TrackReviewButtons({ trackId, canApprove, onApprove, onSendBack }: TrackReviewButtonsProps) {
  const track = useTrack(trackId);
  const canReview = useCanReview();
  const isFullyReviewed = useIsFullyReviewed(trackId);
  if (!track || track.state === "approved") return null;
  if (!canReview) {
    return (
      !isSubmitted(track) && (
        <CommandButton name="submitTrack" variant={isFullyReviewed ? "filled" : "default"} size="sm">
          Hand in
        </CommandButton>
      )
    );
  }
  return (
    <>
      {canBeSentBack(track) && (
        <Button variant="light" color="orange" leftSection={<Undo2 size={16} />} onClick={onSendBack}>
          Send back
        </Button>
      )}
      <Button
        variant="light"
        color="green"
        leftSection={<BadgeCheck size={16} />}
        rightSection={<KeyLabel isDecorative>{COMMANDS.approve.keys[0]}</KeyLabel>}
        aria-keyshortcuts={COMMANDS.approve.keys[0]}
        disabled={!canApprove}
        onClick={onApprove}
      >
        Approve track
      </Button>
    </>
  );
}
