import { Box } from "@mantine/core";

/** Displays the first frame of `sequenceId`, or a placeholder if that is undefined. */
export function SequenceThumbnail({ sequenceId, height }: { sequenceId?: number; height: number | string }) {
  return (
    <Box h={height} bg="dark.6">
      {sequenceId && (
        <img
          src={`/api/sequences/${sequenceId}/cover`}
          alt=""
          loading="lazy"
          style={{ display: "block", width: "100%", height: "100%", objectFit: "cover" }}
        />
      )}
    </Box>
  );
}
