import { Badge } from "@mantine/core";
import { BadgeCheck, Circle, CircleDotDashed, Eye, type LucideIcon, Undo2 } from "lucide-react";
import type { TrackState } from "../api/types";

export const TRACK_STATES: Record<TrackState, { name: string; color: string; icon: LucideIcon }> = {
  to_do: { name: "To do", color: "gray", icon: Circle },
  in_progress: { name: "In progress", color: "blue", icon: CircleDotDashed },
  sent_back: { name: "Sent back", color: "orange", icon: Undo2 },
  in_review: { name: "In review", color: "violet", icon: Eye },
  approved: { name: "Approved", color: "green", icon: BadgeCheck },
};

export function TrackStateBadge({ state }: { state: TrackState }) {
  const { name, color, icon: Icon } = TRACK_STATES[state];
  return (
    <Badge
      variant="light"
      color={color}
      tt="none"
      fw={600}
      px={8}
      flex="none"
      leftSection={<Icon size={12} />}
    >
      {name}
    </Badge>
  );
}

export function TrackStateIcon({ state }: { state: TrackState }) {
  const { name, color, icon: Icon } = TRACK_STATES[state];
  return <Icon size={13} color={`var(--mantine-color-${color}-4)`} role="img" aria-label={name} />;
}
