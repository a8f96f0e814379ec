import { MaskLayer } from "../../../shared/rendering/maskLayer";
import { getHorizontalZoom, scaleViewport, type Viewport } from "../../../shared/rendering/viewport";
import type { Editor } from "../../model/editor";
import { getPreferences, usePreferences } from "../../model/state/preferences";
import { drawPreview, drawShapes } from "./overlay";
import { buildStyledMasks } from "./scene";

// At or above this number of device pixels per frame pixel, image smoothing is disabled.
const NEAREST_NEIGHBOR_ZOOM = 3;
// Frames that change within this interval are drawn without smoothing, and at a pixel ratio of at most 1.
const FAST_FRAME_INTERVAL_MILLISECONDS = 70;
const FULL_QUALITY_DELAY_MILLISECONDS = 200;

/** Renders `editor` on three stacked canvases (image, masks, overlay), at most once per animation frame. */
export function startRenderer(editor: Editor, stage: HTMLElement): () => void {
  const canvases = [...stage.querySelectorAll("canvas")];
  const [imageCanvas, maskCanvas, overlayCanvas] = canvases;
  const imageContext = imageCanvas.getContext("2d", { alpha: false })!;
  const overlayContext = overlayCanvas.getContext("2d")!;
  const maskLayer = new MaskLayer(maskCanvas);
  let lastDrawn: { image?: ImageBitmap; viewport?: Viewport; isSmoothed?: boolean } = {};
  let animationFrameId = 0;
  let size = { width: 0, height: 0 };
  let pixelRatio = 0;
  let lastFrameChange = { frame: NaN, time: 0 };
  let lowQualityTimer: ReturnType<typeof setTimeout> | undefined;

  function resizeCanvases(): void {
    for (const canvas of canvases) {
      canvas.width = Math.ceil(size.width * pixelRatio);
      canvas.height = Math.ceil(size.height * pixelRatio);
      canvas.style.width = `${canvas.width / pixelRatio}px`;
    }
    lastDrawn = {};
    maskLayer.resetBuffer();
  }

  function recordFrameChange(frame: number): void {
    const time = performance.now();
    if (time - lastFrameChange.time < FAST_FRAME_INTERVAL_MILLISECONDS) {
      clearTimeout(lowQualityTimer);
      lowQualityTimer = setTimeout(() => {
        lowQualityTimer = undefined;
        requestRedraw();
      }, FULL_QUALITY_DELAY_MILLISECONDS);
    }
    lastFrameChange = { frame, time };
  }

  function drawStage(): void {
    cancelAnimationFrame(animationFrameId);
    animationFrameId = 0;
    const { displayedFrame, viewport } = editor.state;
    if (size.width === 0) return;
    if (displayedFrame && displayedFrame.frame !== lastFrameChange.frame)
      recordFrameChange(displayedFrame.frame);
    const targetPixelRatio = lowQualityTimer === undefined ? devicePixelRatio : Math.min(devicePixelRatio, 1);
    if (targetPixelRatio !== pixelRatio) {
      pixelRatio = targetPixelRatio;
      resizeCanvases();
    }
    const deviceViewport = scaleViewport(viewport, pixelRatio);
    const isSmoothed =
      lowQualityTimer === undefined &&
      (getPreferences().isSmoothingEnabled || deviceViewport.zoom < NEAREST_NEIGHBOR_ZOOM);
    if (
      lastDrawn.image !== displayedFrame?.image ||
      lastDrawn.viewport !== viewport ||
      lastDrawn.isSmoothed !== isSmoothed
    ) {
      lastDrawn = { image: displayedFrame?.image, viewport, isSmoothed };
      imageContext.fillStyle = "#0a0b0f";
      imageContext.fillRect(0, 0, imageCanvas.width, imageCanvas.height);
      imageContext.imageSmoothingEnabled = isSmoothed;
      // An `ImageBitmap` that the cache has closed has a width of 0.
      if (displayedFrame?.image.width) {
        imageContext.drawImage(
          displayedFrame.image,
          deviceViewport.x,
          deviceViewport.y,
          displayedFrame.image.width * getHorizontalZoom(deviceViewport),
          displayedFrame.image.height * deviceViewport.zoom,
        );
      }
    }
    const preview = editor.isFrameLoaded ? editor.tool.getPreview() : { cursor: "progress" };
    maskLayer.drawMasks(buildStyledMasks(editor, preview, pixelRatio), deviceViewport);
    overlayContext.reset();
    overlayContext.scale(pixelRatio, pixelRatio);
    drawShapes(overlayContext, editor, preview);
    drawPreview(overlayContext, preview, viewport);
    stage.style.cursor = preview.cursor;
    stage.dataset.frame = String(displayedFrame?.frame ?? "");
    stage.dataset.view = `${viewport.zoom} ${viewport.x} ${viewport.y}`;
  }

  const requestRedraw = () => void (animationFrameId ||= requestAnimationFrame(drawStage));
  const observer = new ResizeObserver(([{ contentRect }]) => {
    const { width, height } = contentRect;
    if (width < 1 || height < 1) return;
    [size, pixelRatio] = [{ width, height }, 0];
    editor.camera.setScreenSize(size);
    drawStage();
  });
  observer.observe(stage);
  // Moving the window to a screen with another pixel ratio does not trigger the `ResizeObserver`.
  const remeasureStage = () => {
    observer.unobserve(stage);
    observer.observe(stage);
  };
  const abortController = new AbortController();
  const watchPixelRatio = () =>
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
      "change",
      () => {
        remeasureStage();
        watchPixelRatio();
      },
      { once: true, signal: abortController.signal },
    );
  watchPixelRatio();

  editor.requestRedraw = requestRedraw;
  const unsubscribers = [editor.store.subscribe(requestRedraw), usePreferences.subscribe(requestRedraw)];
  return () => {
    unsubscribers.forEach((unsubscribe) => unsubscribe());
    abortController.abort();
    observer.disconnect();
    cancelAnimationFrame(animationFrameId);
    clearTimeout(lowQualityTimer);
    editor.requestRedraw = () => {};
  };
}
