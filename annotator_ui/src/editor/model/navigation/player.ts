import { findFrameIndex } from "../../../shared/annotations/frameIndex";
import { createFrameSource } from "../../../shared/annotations/frameSource";
import { applyPatch } from "../../../shared/annotations/patches";
import type { Shape } from "../../../shared/annotations/shapes";
import { getTimelineQuery, queryClient } from "../../../shared/api/queries";
import { clampValue } from "../../../shared/masks/rect";
import { showError, showNotice } from "../../../shared/ui/notifications";
import type { EditorCore } from "../state/editorCore";
import { getPreferences } from "../state/preferences";
import type { Camera } from "./camera";
import { FrameCache } from "./frameCache";

const MAX_CACHE_BYTES = 200 * 2 ** 20;

interface PlayerHost extends Pick<
  EditorCore,
  "sequence" | "outbox" | "state" | "setState" | "isFrameLoaded" | "finishGesture" | "requestRedraw"
> {
  readonly camera: Pick<Camera, "keepSelectionInView">;
  readonly queueBuffer: { readonly upcomingItems: readonly { frame: number }[] };
}

/** Navigates between frames, and prefetches those that are likely to be requested next. */
export class Player {
  readonly cache: FrameCache;
  private readonly prefetchCount: number;
  /** The direction of the last step, or 0 after a jump, when only the two adjacent frames are prefetched. */
  private direction = 1;
  /** The latest revision that the event stream has reported. */
  private announcedRevision: number;
  /**
   * The latest announced revision at which the displayed frame was current. Edits send it as `seen_revision`.
   */
  viewedRevision: number;
  private playbackTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly editor: PlayerHost) {
    const { sequence } = editor;
    this.announcedRevision = this.viewedRevision = sequence.revision;
    const capacity = clampValue(Math.floor(MAX_CACHE_BYTES / (4 * sequence.width * sequence.height)), 6, 40);
    this.prefetchCount = Math.min(6, capacity - 5);
    this.cache = new FrameCache(createFrameSource(sequence), capacity, (frame) =>
      this.handleFrameLoaded(frame),
    );
  }

  get frameIndex(): number {
    return findFrameIndex(this.editor.sequence.frames, this.editor.state.frame);
  }

  getFrameAtOffset(offset: number): number {
    const { frames } = this.editor.sequence;
    return frames[clampValue(this.frameIndex + offset, 0, frames.length - 1)];
  }

  goToFrame(requestedFrame: number): void {
    const { editor } = this;
    const { frames } = editor.sequence;
    const frame = frames[findFrameIndex(frames, requestedFrame)];
    if (frame !== editor.state.frame) {
      editor.finishGesture();
      this.direction = frame === this.getFrameAtOffset(-1) ? -1 : frame === this.getFrameAtOffset(1) ? 1 : 0;
    }
    this.displayFrame(frame);
    // Prefetching is deferred until after the paint, with which it would compete for the CPU.
    if (editor.isFrameLoaded) this.loadAfterPaint();
    else this.loadFrames();
  }

  stepFrames(offset: number): void {
    this.goToFrame(this.getFrameAtOffset(offset));
  }

  /**
   * Steps by `offset` unless a frame is loading. Playback and key repeats use it, so that no frame is
   * skipped.
   */
  stepIfLoaded(offset: number): void {
    const nextFrame = this.getFrameAtOffset(offset);
    // A frame that was not prefetched, or failed to load, is requested only by navigating to it.
    if (this.editor.isFrameLoaded && !this.cache.isPending(nextFrame)) this.goToFrame(nextFrame);
  }

  async goToKeyframe(direction: 1 | -1): Promise<void> {
    const { selectedTrackId, frame } = this.editor.state;
    if (!selectedTrackId || selectedTrackId < 0) return showNotice("Select an object first");
    const timeline = await queryClient.fetchQuery(getTimelineQuery(selectedTrackId)).catch(showError);
    if (!timeline) return;
    const keyframes = [timeline.frames[0], ...timeline.keyframes, ...timeline.frames.slice(-1)];
    const targetFrame =
      direction > 0
        ? keyframes.find((keyframe) => keyframe > frame)
        : keyframes.findLast((keyframe) => keyframe < frame);
    if (targetFrame !== undefined) this.goToFrame(targetFrame);
  }

  togglePlayback(): void {
    const { editor } = this;
    clearTimeout(this.playbackTimer);
    if (editor.state.isPlaying) return editor.setState({ isPlaying: false });
    editor.finishGesture();
    if (this.getFrameAtOffset(1) === editor.state.frame) this.goToFrame(editor.sequence.frames[0]);
    editor.setState({ isPlaying: true });
    this.scheduleNextFrame();
  }

  /** Requests the current frame and the frames to prefetch, and retries failed loads. */
  loadFrames(): void {
    const prefetchFrames = Array.from({ length: this.prefetchCount }, (_, i) =>
      this.getFrameAtOffset((i + 1) * this.direction),
    );
    const nextQueueFrame = this.editor.state.queueItem && this.editor.queueBuffer.upcomingItems.at(0)?.frame;
    const frames = [
      this.editor.state.frame,
      nextQueueFrame,
      prefetchFrames[0],
      this.getFrameAtOffset(1),
      this.getFrameAtOffset(-1),
      ...prefetchFrames,
    ];
    this.cache.requestFrames([...new Set(frames.filter((frame) => frame !== null && frame !== undefined))]);
  }

  /** Records `revision` as announced. Call this after invalidating the frames that changed up to it. */
  announceRevision(revision: number): void {
    this.announcedRevision = revision;
    if (this.cache.getFrame(this.editor.state.frame)?.isStale === false) this.viewedRevision = revision;
  }

  /** Makes `frame` the current frame, and displays it if it is cached. */
  displayFrame(frame = this.editor.state.frame): void {
    const { editor } = this;
    const cachedFrame = this.cache.getFrame(frame);
    if (!cachedFrame) return editor.setState({ frame, frameError: this.cache.getError(frame) });
    if (!cachedFrame.isStale) this.viewedRevision = this.announcedRevision;
    const isNewFrame = editor.state.displayedFrame?.frame !== frame;
    editor.setState({
      frame,
      frameError: null,
      displayedFrame: { frame, image: cachedFrame.image, shapes: this.getShapes(frame) },
    });
    if (isNewFrame) editor.camera.keepSelectionInView();
  }

  /** Returns the shapes of `frame`, with the patches of unsent edits applied. */
  getShapes(frame: number, storedShapes = this.cache.getFrame(frame)?.shapes ?? []): readonly Shape[] {
    const { outbox, sequence } = this.editor;
    return outbox.pendingEntries
      .flatMap((entry) => (entry.sequenceId === sequence.id ? entry.patches : []))
      .filter((patch) => patch.frame === frame)
      .reduce(applyPatch, storedShapes);
  }

  private handleFrameLoaded(frame: number): void {
    const { editor } = this;
    const { displayedFrame, frame: requestedFrame } = editor.state;
    if (frame === requestedFrame) return this.displayFrame();
    const cachedFrame = this.cache.getFrame(frame);
    if (cachedFrame && displayedFrame && (frame - displayedFrame.frame) * (requestedFrame - frame) > 0) {
      // Displaying an intermediate frame keeps the image updating during scrubbing.
      editor.setState({ displayedFrame: { frame, image: cachedFrame.image, shapes: this.getShapes(frame) } });
    } else if (frame === this.getFrameAtOffset(-1) && getPreferences().showsPreviousFrame) {
      editor.requestRedraw();
    }
  }

  private loadAfterPaint(): void {
    requestAnimationFrame(() => setTimeout(() => this.editor.isFrameLoaded && this.loadFrames()));
  }

  private scheduleNextFrame(): void {
    this.playbackTimer = setTimeout(() => {
      const { editor } = this;
      const { isPlaying, frame, frameError } = editor.state;
      if (!isPlaying || frameError || this.getFrameAtOffset(1) === frame)
        return editor.setState({ isPlaying: false });
      this.scheduleNextFrame();
      this.stepIfLoaded(1);
    }, 1000 / getPreferences().framesPerSecond);
  }
}
