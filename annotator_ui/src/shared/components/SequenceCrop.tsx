import { useEffect, useRef } from "react";
import { getFrameUrl } from "../api/client";
import type { Mask, Rect, Size } from "../masks/mask";
import { createRectFromSize, getHeight, getWidth, intersectRects, isEmpty } from "../masks/rect";
import { PREVIOUS_MASK_COLOR, type Rgb } from "../rendering/colors";
import { MaskLayer } from "../rendering/maskLayer";
import type { StyledMask } from "../rendering/paint";
import { fitViewport, mapPointToFrame, mapRectToScreen, scaleViewport } from "../rendering/viewport";
import styles from "./SequenceCrop.module.css";

export interface CropProps {
  frame: number;
  bounds: Rect;
  size: Size;
  mask: Mask | null;
  previousMask?: Mask | null;
  outlineOnly?: boolean;
  onImageLoad?: () => void;
}

// Magenta is rare in video, so it contrasts with most objects. A crop has one mask and needs no track color.
const MASK_COLOR: Rgb = [255, 60, 230];

type SequenceImageInfo = Size & { id: number; image_version?: string; pixel_aspect?: number };

/**
 * Returns the URL of the frame region around `bounds`, and its viewport and rectangle in a crop of `size`.
 */
export function computeCrop(sequence: SequenceImageInfo, frame: number, bounds: Rect, size: Size) {
  const frameRect = createRectFromSize(sequence);
  const clippedBounds = intersectRects(bounds, frameRect);
  const viewport = fitViewport(
    isEmpty(clippedBounds) ? frameRect : clippedBounds,
    size,
    0.86,
    undefined,
    sequence.pixel_aspect,
  );
  const [topLeft, bottomRight] = [
    mapPointToFrame(viewport, { x: 0, y: 0 }),
    mapPointToFrame(viewport, { x: size.width, y: size.height }),
  ];
  const sourceRect = intersectRects(
    {
      x0: Math.floor(topLeft.x),
      y0: Math.floor(topLeft.y),
      x1: Math.ceil(bottomRight.x),
      y1: Math.ceil(bottomRight.y),
    },
    frameRect,
  );
  const screenRect = mapRectToScreen(viewport, sourceRect);
  const imageSize = Math.min(Math.ceil(Math.max(size.width, size.height) * devicePixelRatio), 1024);
  const query = new URLSearchParams(
    Object.entries({ ...sourceRect, size: imageSize, v: sequence.image_version ?? "" }).map(
      ([name, value]) => [name, String(value)],
    ),
  );
  return { viewport, screenRect, url: `${getFrameUrl(sequence.id, frame)}/crop?${query}` };
}

/** Displays the region of `frame` around `bounds`, with `mask` drawn on it. */
export function SequenceCrop({
  sequence,
  frame,
  bounds,
  size,
  mask,
  previousMask,
  outlineOnly,
  onImageLoad,
}: CropProps & { sequence: SequenceImageInfo }) {
  const { viewport, screenRect, url } = computeCrop(sequence, frame, bounds, size);
  const canvasRef = useRef<HTMLCanvasElement>(null);
  const { zoom, x, y, pixelAspect } = viewport;
  useEffect(() => {
    const outlineWidth = Math.round(devicePixelRatio);
    const masks: StyledMask[] = mask
      ? [{ mask, color: MASK_COLOR, opacity: outlineOnly ? 0 : 0.2, outlineWidth }]
      : [];
    if (previousMask)
      masks.push({
        mask: previousMask,
        color: PREVIOUS_MASK_COLOR,
        opacity: 0,
        outlineWidth,
        isDashed: true,
      });
    new MaskLayer(canvasRef.current!).drawMasks(
      masks,
      scaleViewport({ zoom, x, y, pixelAspect }, devicePixelRatio),
    );
  }, [mask, previousMask, outlineOnly, zoom, x, y, pixelAspect, size.width, size.height]);

  return (
    <div className={styles.crop} style={size}>
      <img
        src={url}
        alt=""
        draggable={false}
        fetchPriority="low"
        onLoad={onImageLoad}
        style={{
          left: screenRect.x0,
          top: screenRect.y0,
          width: getWidth(screenRect),
          height: getHeight(screenRect),
        }}
      />
      <canvas
        ref={canvasRef}
        width={Math.round(size.width * devicePixelRatio)}
        height={Math.round(size.height * devicePixelRatio)}
        style={size}
      />
    </div>
  );
}
