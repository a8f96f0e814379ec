import { Badge, Box, Center, Text } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useMemo } from "react";
import { SequenceCrop } from "../../shared/components/SequenceCrop";
import type { Size } from "../../shared/masks/mask";
import { createRectFromCorners, unionRects } from "../../shared/masks/rect";
import { decodeRle } from "../../shared/masks/rle";
import type { AuditSample } from "./audit";

/**
 * Displays a sample's mask as it was when the audit started, and preloads `nextSample` in a hidden element.
 */
export function SampleImage({
  sample,
  nextSample,
  isMaskHidden,
}: {
  sample: AuditSample;
  nextSample?: AuditSample;
  isMaskHidden: boolean;
}) {
  const { ref, ...size } = useElementSize();
  return (
    <Box ref={ref} pos="relative" h="max(300px, 100dvh - 350px)" bg="dark.9">
      {size.width > 0 &&
        [sample, nextSample].map(
          (renderedSample) =>
            renderedSample && (
              <Box
                key={renderedSample.position}
                pos="absolute"
                style={{ visibility: renderedSample === sample ? undefined : "hidden" }}
              >
                <SampleCrop sample={renderedSample} size={size} isMaskHidden={isMaskHidden} />
              </Box>
            ),
        )}
    </Box>
  );
}

function SampleCrop({
  sample,
  size,
  isMaskHidden,
}: {
  sample: AuditSample;
  size: Size;
  isMaskHidden: boolean;
}) {
  const { sequence_id: id, width, height, frame, rle } = sample;
  const mask = useMemo(() => decodeRle(rle, height), [rle, height]);
  const box = createRectFromCorners(sample.box);
  if (sample.sequence_deleted)
    return (
      <Center w={size.width} h={size.height}>
        <Text size="sm" c="dimmed">
          Its sequence has been deleted. The mask was judged {sample.bad ? "bad" : "good"}.
        </Text>
      </Center>
    );
  return (
    <>
      <SequenceCrop
        sequence={{ id, width, height }}
        frame={frame}
        bounds={mask.area > 0 ? unionRects(box, mask.bounds) : box}
        size={size}
        mask={isMaskHidden ? null : mask}
      />
      {mask.area === 0 && (
        <Badge pos="absolute" top={12} left={12} size="lg" variant="default" tt="none">
          Marked as not visible
        </Badge>
      )}
    </>
  );
}
