import { Box, Group, Text } from "@mantine/core";
import type { Schemas } from "../../shared/api/types";
import { formatPercent } from "../../shared/ui/format";

type Estimate = Schemas["ErrorRateEstimate"];

export const formatInterval = ({ low: lowerBound, high: upperBound }: Estimate) =>
  `95% interval: ${formatPercent(lowerBound)} to ${formatPercent(upperBound)}`;

/** Plots the estimate as a point within its confidence interval. */
export function ConfidenceInterval({
  estimate: { share: fraction, low: lowerBound, high: upperBound },
}: {
  estimate: Estimate;
}) {
  const axisMax = [0.05, 0.1, 0.25, 0.5].find((limit) => upperBound <= limit) ?? 1;
  const toCssPercent = (value: number) => `${(100 * value) / axisMax}%`;
  return (
    <div aria-hidden>
      <Box pos="relative" h={8} bg="dark.5" bdrs="xl" my={6}>
        <Box
          pos="absolute"
          h={8}
          left={toCssPercent(lowerBound)}
          w={toCssPercent(upperBound - lowerBound)}
          bg="brand.5"
          bdrs="xl"
        />
        <Box
          pos="absolute"
          w={12}
          h={12}
          top={-2}
          ml={-6}
          left={toCssPercent(fraction)}
          bg="white"
          bdrs="xl"
        />
      </Box>
      <Group justify="space-between">
        {[0, axisMax].map((value) => (
          <Text key={value} size="xs" c="dimmed">
            {formatPercent(value)}
          </Text>
        ))}
      </Group>
    </div>
  );
}
