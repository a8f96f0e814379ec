import { api, getFrameUrl, unwrapResponse } from "../api/client";
import type { Sequence } from "../api/types";
import { getMaskRows } from "../masks/edges";
import { parseFrame } from "./parsing";
import type { Shape } from "./shapes";

export interface FrameSource {
  fetchImage(frame: number, signal: AbortSignal): Promise<ImageBitmap>;
  fetchShapes(frame: number, signal: AbortSignal): Promise<readonly Shape[]>;
}

export function createFrameSource({ id, height, image_version }: Sequence): FrameSource {
  return {
    async fetchImage(frame, signal) {
      const response = await fetch(`${getFrameUrl(id, frame)}/image?v=${image_version}`, { signal }).catch(
        () => null,
      );
      if (!response) throw new Error("The server cannot be reached");
      if (!response.ok) throw new Error("The server could not read its image");
      return createImageBitmap(await response.blob());
    },
    async fetchShapes(frame, signal) {
      const params = { path: { sequence_id: id, frame } };
      const shapes = parseFrame(
        await unwrapResponse(api.GET("/api/sequences/{sequence_id}/frames/{frame}", { params, signal })),
        height,
      );
      // Painting needs the row index. Building it here keeps that cost out of the first paint.
      for (const { mask } of shapes) if (mask) getMaskRows(mask);
      return shapes;
    },
  };
}
