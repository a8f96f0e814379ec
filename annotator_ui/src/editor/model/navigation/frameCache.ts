import { LRUCache } from "lru-cache";
import type { FrameSource } from "../../../shared/annotations/frameSource";
import type { Shape } from "../../../shared/annotations/shapes";

export interface LoadedFrame {
  image: ImageBitmap;
  shapes: readonly Shape[];
  /** If true, the server has newer shapes. The cached ones are displayed until those arrive. */
  isStale: boolean;
}

interface PendingLoad {
  abortController: AbortController;
  /** If true, the frame was invalidated after the request was sent. */
  isOutdated: boolean;
}

const MAX_PREFETCH_REQUESTS = 2;

/** An LRU cache of decoded frames, which it loads in the order of `requestFrames`. */
export class FrameCache {
  private readonly frames: LRUCache<number, LoadedFrame>;
  private readonly pendingLoads = new Map<number, PendingLoad>();
  private readonly errors = new Map<number, string>();
  private requestedFrames: readonly number[] = [];

  constructor(
    private readonly source: FrameSource,
    capacity: number,
    private readonly onChange: (frame: number) => void,
  ) {
    this.frames = new LRUCache({ max: capacity, dispose: ({ image }) => image.close() });
  }

  getFrame(frame: number): LoadedFrame | undefined {
    return this.frames.get(frame);
  }

  isPending(frame: number): boolean {
    return this.requestedFrames.includes(frame) && !this.frames.has(frame) && !this.errors.has(frame);
  }

  getError(frame: number): string | null {
    return this.errors.get(frame) ?? null;
  }

  /**
   * Loads `frames` in priority order, and retries failed loads. Requests in flight are not aborted, so that
   * fast scrubbing still has frames to display.
   */
  requestFrames(frames: readonly number[]): void {
    this.requestedFrames = frames;
    this.errors.clear();
    for (const frame of frames.toReversed()) this.frames.get(frame);
    this.startLoads();
  }

  invalidateFrames(frames: Iterable<number>): void {
    for (const frame of frames) {
      const [cachedFrame, pendingLoad] = [this.frames.peek(frame), this.pendingLoads.get(frame)];
      if (cachedFrame) cachedFrame.isStale = true;
      if (pendingLoad) pendingLoad.isOutdated = true;
    }
    this.startLoads();
  }

  /**
   * Applies a stored edit to the cached shapes, and aborts a request in flight, whose response could predate
   * the edit.
   */
  updateShapes(frame: number, transformShapes: (shapes: readonly Shape[]) => readonly Shape[]): void {
    const cachedFrame = this.frames.peek(frame);
    if (cachedFrame) cachedFrame.shapes = transformShapes(cachedFrame.shapes);
    this.abortLoad(frame);
  }

  clearFrames(): void {
    this.requestFrames([]);
    for (const frame of this.pendingLoads.keys()) this.abortLoad(frame);
    this.frames.clear();
  }

  private abortLoad(frame: number): void {
    this.pendingLoads.get(frame)?.abortController.abort();
    this.pendingLoads.delete(frame);
  }

  private startLoads(): void {
    for (const [priority, frame] of this.requestedFrames.entries()) {
      if (this.pendingLoads.size >= (priority === 0 ? MAX_PREFETCH_REQUESTS + 1 : MAX_PREFETCH_REQUESTS))
        return;
      if (priority > 0 && !this.frames.has(this.requestedFrames[0])) return;
      const isCurrent = this.frames.peek(frame)?.isStale === false;
      if (!isCurrent && !this.pendingLoads.has(frame) && !this.errors.has(frame)) void this.loadFrame(frame);
    }
  }

  private async loadFrame(frame: number): Promise<void> {
    const pendingLoad = { abortController: new AbortController(), isOutdated: false };
    const { signal } = pendingLoad.abortController;
    this.pendingLoads.set(frame, pendingLoad);
    const cachedFrame = this.frames.peek(frame);
    const [image, shapes] = await Promise.allSettled([
      cachedFrame?.image ?? this.source.fetchImage(frame, signal),
      this.source.fetchShapes(frame, signal),
    ]);
    if (!signal.aborted && image.status === "fulfilled" && shapes.status === "fulfilled") {
      const loadedFrame = { image: image.value, shapes: shapes.value, isStale: pendingLoad.isOutdated };
      if (cachedFrame) Object.assign(cachedFrame, loadedFrame);
      else this.frames.set(frame, loadedFrame);
    } else {
      if (!cachedFrame && image.status === "fulfilled") image.value.close();
      if (signal.aborted) return;
      const failure = [image, shapes].find((result) => result.status === "rejected");
      this.errors.set(frame, (failure?.reason as Error).message);
    }
    this.pendingLoads.delete(frame);
    this.onChange(frame);
    this.startLoads();
  }
}
