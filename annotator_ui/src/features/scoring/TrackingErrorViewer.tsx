import {
  ActionIcon,
  Button,
  ColorSwatch,
  Group,
  Modal,
  NavLink,
  ScrollArea,
  Stack,
  Switch,
  Text,
} from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";
import { getSequencePath } from "../../shared/routes";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { getTrackingErrorsQuery, PAGE_SIZE, type TrackingError, type TrackingErrorFilter } from "./queries";
import { OVERLAY_COLORS, TrackingErrorImage } from "./TrackingErrorImage";

const ERROR_KIND_TITLES: Record<TrackingError["kind"], string> = {
  miss: "Misses",
  "false positive": "False positives",
  switch: "Identity switches",
};

function describeTrackingError({
  kind,
  class_name,
  details: { truth: groundTruth, result, earlier: previousMatch },
}: TrackingError): string {
  if (kind === "switch")
    return `Reference ${class_name} ${groundTruth!.track} is result ${result!.track} here, but was result ${previousMatch!.track} in frame ${previousMatch!.frame}.`;
  const [unmatchedName, overlappingName] =
    kind === "miss"
      ? [`Reference ${class_name} ${groundTruth!.track}`, result && `result ${result.track}`]
      : [`Result ${class_name} ${result!.track}`, groundTruth && `reference ${groundTruth.track}`];
  return `${unmatchedName} has no match. ${overlappingName ? `It overlaps ${overlappingName} most.` : "Nothing of its class overlaps it."}`;
}

const scrollIntoView = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

export function TrackingErrorViewer({
  scoreId,
  filter,
  onClose,
}: {
  scoreId: number;
  filter: TrackingErrorFilter;
  onClose: () => void;
}) {
  const [errorIndex, setErrorIndex] = useState(0);
  const [showsFullFrame, setShowsFullFrame] = useState(false);
  const query = useQuery(getTrackingErrorsQuery(scoreId, filter, errorIndex - (errorIndex % PAGE_SIZE)));
  const { mistakes: trackingErrors = [], total: errorCount = 0, offset = 0 } = query.data ?? {};
  const trackingError = trackingErrors.at(
    Math.max(0, Math.min(errorIndex - offset, trackingErrors.length - 1)),
  );
  const createStepper = (delta: number) => () =>
    setErrorIndex((currentIndex) => Math.max(0, Math.min(currentIndex + delta, errorCount - 1)));
  useHotkeys([
    ...["f", "ArrowDown", "ArrowRight"].map((key): [string, () => void] => [key, createStepper(1)]),
    ...["d", "ArrowUp", "ArrowLeft"].map((key): [string, () => void] => [key, createStepper(-1)]),
  ]);
  const { sequence_id, frame, track_id } = trackingError?.details ?? {};
  return (
    <Modal
      opened
      size={1240}
      title={`${ERROR_KIND_TITLES[filter.kind]}: ${filter.class_name}`}
      onClose={onClose}
    >
      {trackingError ? (
        <Group align="stretch" wrap="nowrap">
          <ScrollArea w={230} h={520} flex="none">
            {trackingErrors.map((listedError, index) => (
              <NavLink
                key={listedError.id}
                component="button"
                py={4}
                noWrap
                ref={listedError === trackingError ? scrollIntoView : undefined}
                active={listedError === trackingError}
                label={`${listedError.sequence_name} · frame ${listedError.details.frame}`}
                rightSection={
                  (listedError.kind === "false positive"
                    ? listedError.details.result
                    : listedError.details.truth
                  )?.track
                }
                onClick={() => setErrorIndex(offset + index)}
              />
            ))}
          </ScrollArea>
          <Stack gap="xs" flex={1} miw={0}>
            <TrackingErrorImage trackingError={trackingError} showsFullFrame={showsFullFrame} />
            <Text size="sm" role="status">
              {describeTrackingError(trackingError)}
              {!sequence_id && " The project does not have this frame's picture."}
            </Text>
            <Group gap="xs" wrap="nowrap">
              <ActionIcon
                variant="default"
                aria-label="Previous (D)"
                disabled={errorIndex === 0}
                onClick={createStepper(-1)}
              >
                <ChevronLeft size={16} />
              </ActionIcon>
              <ActionIcon
                variant="default"
                aria-label="Next (F)"
                disabled={errorIndex + 1 >= errorCount}
                onClick={createStepper(1)}
              >
                <ChevronRight size={16} />
              </ActionIcon>
              <Text size="sm" c="dimmed" mr="md">
                {(errorIndex + 1).toLocaleString("en")} of {errorCount.toLocaleString("en")}
              </Text>
              {Object.entries(OVERLAY_COLORS).map(([name, color]) => (
                <Group key={name} gap={6} fz="sm" wrap="nowrap">
                  <ColorSwatch size={12} color={color} />
                  {name}
                </Group>
              ))}
              <Switch
                ml="auto"
                label="Whole frame"
                checked={showsFullFrame}
                onChange={({ target }) => setShowsFullFrame(target.checked)}
              />
              {sequence_id && (
                <Button
                  component="a"
                  target="_blank"
                  size="xs"
                  href={`${getSequencePath(sequence_id)}?frame=${frame}${track_id ? `&track=${track_id}` : ""}`}
                >
                  Open in the editor
                </Button>
              )}
            </Group>
          </Stack>
        </Group>
      ) : query.data ? (
        <Text size="sm">These mistakes lie past the number that a score keeps.</Text>
      ) : (
        <QueryPlaceholder query={query} subject="the mistakes" />
      )}
    </Modal>
  );
}
