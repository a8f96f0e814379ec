import { Group, Progress, Stack, Text } from "@mantine/core";
import type { Schemas } from "../api/types";
import { STATE_ICONS } from "../rendering/stateIcons";
import { ShapeStateIcon } from "./ShapeStateIcon";

type ReviewCounts = Pick<
  Schemas["SequenceStatus"],
  "boxes" | "manual" | "approved" | "unreviewed" | "missing"
>;

const PROGRESS_SEGMENTS = [
  { field: "manual", state: "manual", name: "manual" },
  { field: "approved", state: "approved", name: "accepted" },
  { field: "unreviewed", state: "generated", name: "to review" },
  { field: "missing", state: "box", name: "no mask" },
] as const;

export function sumReviewCounts(sequences: readonly ReviewCounts[]): ReviewCounts {
  const sumField = (field: keyof ReviewCounts) =>
    sequences.reduce((total, sequence) => total + sequence[field], 0);
  return {
    boxes: sumField("boxes"),
    manual: sumField("manual"),
    approved: sumField("approved"),
    unreviewed: sumField("unreviewed"),
    missing: sumField("missing"),
  };
}

/** Returns the percentage of reviewed boxes. It is rounded down, so that 100 means that all are reviewed. */
export const getReviewedPercent = ({ boxes, manual, approved }: ReviewCounts) =>
  Math.floor((100 * (manual + approved)) / (boxes || 1));

export function ReviewBar({ counts }: { counts: ReviewCounts }) {
  return (
    <Progress.Root size={6} bg="dark.4">
      {PROGRESS_SEGMENTS.slice(0, 2).map(({ field, state, name }) => (
        <Progress.Section
          key={field}
          aria-label={name}
          value={(100 * counts[field]) / (counts.boxes || 1)}
          color={STATE_ICONS[state].color}
        />
      ))}
    </Progress.Root>
  );
}

export function ReviewProgress({ counts }: { counts: ReviewCounts }) {
  return (
    <Stack gap={8}>
      <ReviewBar counts={counts} />
      {/* The row never wraps, so that changing counts cause no layout shift. */}
      <Group gap={4} grow wrap="nowrap">
        {PROGRESS_SEGMENTS.filter(({ field }) => field !== "missing" || counts.missing > 0).map(
          ({ field, state, name }) => (
            <Text key={field} size="xs" c="dimmed" className="truncate">
              <Text span inherit fw={600} c="dark.0" display="block">
                <ShapeStateIcon state={state} size={9} /> {counts[field].toLocaleString("en")}{" "}
              </Text>
              {name}
            </Text>
          ),
        )}
      </Group>
    </Stack>
  );
}
