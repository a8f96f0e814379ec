import { Group, Stack, Text } from "@mantine/core";
import { getFrameUrl } from "../../shared/api/client";
import type { Schemas } from "../../shared/api/types";
import { decodeRle } from "../../shared/masks/rle";
import type { TrackingError } from "./queries";

type ScoredObject = Schemas["TrackingErrorObject"];

export const OVERLAY_COLORS = { Reference: "#38d9f5", Result: "#ffa733" };
const IMAGE_HEIGHT = 440;
const MIN_CROP_SIZE = 160;

/**
 * Displays the frame of a tracking error. For an identity switch, it also displays the frame of the previous
 * match.
 */
export function TrackingErrorImage({
  trackingError: { details },
  showsFullFrame,
}: {
  trackingError: TrackingError;
  showsFullFrame: boolean;
}) {
  const { frame, truth: groundTruth, result, earlier: previousMatch } = details;
  const panes = [
    ...(previousMatch ? [{ frame: previousMatch.frame, truth: null, result: previousMatch }] : []),
    { frame, truth: groundTruth, result },
  ];
  return (
    <Group grow gap="xs" wrap="nowrap">
      {panes.map((pane, index) => (
        <Stack key={index} pos="relative" gap={0}>
          <ErrorFrame details={{ ...details, ...pane }} showsFullFrame={showsFullFrame} />
          <Text pos="absolute" top={6} left={6} px={6} size="xs" bg="rgb(0 0 0 / 70%)" c="white">
            Frame {pane.frame}
            {previousMatch && `: result ${pane.result!.track}`}
          </Text>
        </Stack>
      ))}
    </Group>
  );
}

function ErrorFrame({
  details,
  showsFullFrame,
}: {
  details: TrackingError["details"];
  showsFullFrame: boolean;
}) {
  const { width, height, sequence_id, frame, truth: groundTruth, result } = details;
  const boxes = [groundTruth, result].flatMap((scoredObject) => (scoredObject ? [scoredObject.box] : []));
  const computeCropRange = (axis: 0 | 1, size: number) => {
    const [min, max] = [
      Math.min(...boxes.map((box) => box[axis])),
      Math.max(...boxes.map((box) => box[axis + 2])),
    ];
    const span = showsFullFrame ? size : Math.min(size, Math.max(2 * (max - min), MIN_CROP_SIZE));
    return [Math.max(0, Math.min((min + max - span) / 2, size - span)), span];
  };
  const [[x, cropWidth], [y, cropHeight]] = [computeCropRange(0, width), computeCropRange(1, height)];
  return (
    <svg
      role="img"
      aria-label={`Frame ${frame}`}
      viewBox={`${x} ${y} ${cropWidth} ${cropHeight}`}
      style={{
        width: "100%",
        height: IMAGE_HEIGHT,
        background: "var(--mantine-color-dark-9)",
        borderRadius: 6,
      }}
    >
      <rect width={width} height={height} fill="var(--mantine-color-dark-6)" />
      {sequence_id && (
        <image key={frame} href={`${getFrameUrl(sequence_id, frame)}/image`} width={width} height={height} />
      )}
      {groundTruth && (
        <ObjectOverlay scoredObject={groundTruth} height={height} color={OVERLAY_COLORS.Reference} />
      )}
      {result && <ObjectOverlay scoredObject={result} height={height} color={OVERLAY_COLORS.Result} />}
    </svg>
  );
}

function ObjectOverlay({
  scoredObject: { box, rle },
  height,
  color,
}: {
  scoredObject: ScoredObject;
  height: number;
  color: string;
}) {
  const [x0, y0, x1, y1] = box;
  const runs = rle ? decodeRle(rle, height).runs : new Int32Array();
  let pathData = "";
  for (let offset = 0; offset < runs.length; offset += 3)
    pathData += `M${runs[offset]} ${runs[offset + 1]}h1V${runs[offset + 2]}h-1z`;
  return (
    <>
      <path d={pathData} fill={color} fillOpacity={0.45} shapeRendering="crispEdges" />
      <rect
        x={x0}
        y={y0}
        width={x1 - x0}
        height={y1 - y0}
        fill="none"
        stroke={color}
        strokeWidth={rle ? 1 : 2}
        vectorEffect="non-scaling-stroke"
      />
    </>
  );
}
