import { Button, Group, NativeSelect, NumberInput, Text } from "@mantine/core";
import { queryOptions, useQuery } from "@tanstack/react-query";
import { sortedIndex } from "es-toolkit/compat";
import { useState } from "react";
import { hasRole, useAccount } from "../../../session/session";
import { api, getSequenceParams, unwrapResponse } from "../../../shared/api/client";
import { queryClient } from "../../../shared/api/queries";
import { FormDialog } from "../../../shared/ui/FormDialog";
import { useEditor } from "../common/context";
import { mapIndexToX, type TimelineScale } from "./scale";
import styles from "./timeline.module.css";

type FrameRange = readonly number[];

const MAX_LISTED_RANGES = 20;

// A track's span counts as labeled, so the key starts with "track" and is invalidated whenever a track
// changes.
const getLabeledRangesQuery = (sequenceId: number) =>
  queryOptions({
    queryKey: ["track", "labeled-ranges", sequenceId],
    queryFn: () =>
      unwrapResponse(api.GET("/api/sequences/{sequence_id}/labeled-ranges", getSequenceParams(sequenceId))),
  });

/** Converts inclusive `ranges` of frame numbers to half-open ranges of indices into `frames`. */
const convertToIndexRanges = (ranges: readonly FrameRange[], frames: readonly number[]) =>
  ranges.map(([firstFrame, lastFrame]) => [
    sortedIndex(frames, firstFrame),
    sortedIndex(frames, lastFrame) + 1,
  ]);

function formatRanges(ranges: readonly FrameRange[]): string {
  const rangeTexts = ranges
    .slice(0, MAX_LISTED_RANGES)
    .map(([firstFrame, lastFrame]) => (firstFrame === lastFrame ? firstFrame : `${firstFrame}–${lastFrame}`));
  return ranges.length === 0
    ? "none"
    : rangeTexts.join(", ") + (ranges.length > rangeTexts.length ? ", …" : "");
}

/** Draws a bar along the ruler's lower edge that marks the labeled frames. */
export function LabeledRangesBar({ scale }: { scale: TimelineScale }) {
  const { id, frames } = useEditor().sequence;
  const ranges = useQuery(getLabeledRangesQuery(id)).data ?? [];
  const pathSegments = convertToIndexRanges(ranges, frames)
    .filter(([start, end]) => end > scale.start && start < scale.start + scale.length)
    .map(([start, end]) => `M${mapIndexToX(scale, start)} 2H${mapIndexToX(scale, end)}`);
  return (
    <svg className={styles.labeledRanges}>
      <path d={pathSegments.join("")} />
    </svg>
  );
}

/** Displays the number of labeled frames. For a lead, it opens a dialog that edits the ranges. */
export function LabeledRangesButton() {
  const { id, frames, project } = useEditor().sequence;
  const ranges = useQuery(getLabeledRangesQuery(id)).data;
  const isLead = hasRole(useAccount(), project.id, "lead");
  const [isOpen, setOpen] = useState(false);
  if (!ranges) return null;

  const labeledCount = convertToIndexRanges(ranges, frames).reduce(
    (sum, [start, end]) => sum + end - start,
    0,
  );
  const summary = (
    <>
      <i className={styles.labeledSwatch} />
      {labeledCount === frames.length
        ? "All frames labelled"
        : `${labeledCount.toLocaleString("en")} of ${frames.length.toLocaleString("en")} frames labelled`}
    </>
  );
  if (!isLead) return <span title={`Labelled frames: ${formatRanges(ranges)}`}>{summary}</span>;

  async function saveRange({ first: firstFrame, last: lastFrame, state }: Record<string, string>) {
    const change = { first: Number(firstFrame), last: Number(lastFrame), labeled: state === "labeled" };
    const savedRanges = await unwrapResponse(
      api.PATCH("/api/sequences/{sequence_id}/labeled-ranges", { ...getSequenceParams(id), body: change }),
    );
    queryClient.setQueryData(getLabeledRangesQuery(id).queryKey, savedRanges);
  }

  const frameInputProps = { required: true, withAsterisk: false, min: 0, allowDecimal: false };
  return (
    <>
      <Button variant="subtle" color="gray" size="compact-xs" fz={11} fw={400} onClick={() => setOpen(true)}>
        {summary}
      </Button>
      {isOpen && (
        <FormDialog
          title="Labelled frames"
          submitLabel="Mark"
          onClose={() => setOpen(false)}
          onSubmit={saveRange}
        >
          <Text size="sm">Labelled now: {formatRanges(ranges)}.</Text>
          <Text size="sm" c="dimmed">
            In a labelled frame, whatever has no box or mask is background. Exports, training and scores leave
            the other frames out. No label is changed.
          </Text>
          <Group grow>
            <NumberInput name="first" label="From frame" defaultValue={frames[0]} {...frameInputProps} />
            <NumberInput name="last" label="To frame" defaultValue={frames.at(-1)} {...frameInputProps} />
            <NativeSelect
              name="state"
              label="Mark as"
              data={[
                { value: "labeled", label: "Labelled" },
                { value: "unlabeled", label: "Not labelled" },
              ]}
            />
          </Group>
        </FormDialog>
      )}
    </>
  );
}
