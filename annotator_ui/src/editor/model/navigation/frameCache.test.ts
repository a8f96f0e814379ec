import { expect, test, vi } from "vitest";
import type { FrameSource } from "../../../shared/annotations/frameSource";
import type { Shape } from "../../../shared/annotations/shapes";
import { FrameCache } from "./frameCache";

const createShapes = (trackId: number) => [{ trackId } as Shape];
const flushPromises = () => new Promise((resolve) => setTimeout(resolve));

function createCache(capacity = 3) {
  const openImages = new Set<number>();
  const fetchShapes = vi.fn<FrameSource["fetchShapes"]>().mockResolvedValue(createShapes(1));
  const fetchImage = vi.fn<FrameSource["fetchImage"]>((frame) => {
    openImages.add(frame);
    return Promise.resolve({ close: () => void openImages.delete(frame) } as ImageBitmap);
  });
  return {
    cache: new FrameCache({ fetchImage, fetchShapes }, capacity, () => {}),
    fetchShapes,
    fetchImage,
    openImages,
  };
}

test("closes evicted images, and closes all images on clear", async () => {
  const { cache, openImages } = createCache();
  for (let frame = 0; frame < 20; frame++) {
    cache.requestFrames([frame, frame + 1]);
    await flushPromises();
  }
  expect([...openImages]).toEqual([18, 19, 20]);
  cache.requestFrames([99]);
  cache.clearFrames();
  await flushPromises();
  expect([...openImages]).toEqual([]);
});

test("invalidation during a load refetches the shapes but not the image", async () => {
  const { cache, fetchShapes, fetchImage } = createCache();
  cache.requestFrames([0]);
  fetchShapes.mockResolvedValue(createShapes(2));
  cache.invalidateFrames([0]);
  await flushPromises();
  expect(cache.getFrame(0)).toMatchObject({ shapes: createShapes(2), isStale: false });
  expect(fetchImage).toHaveBeenCalledTimes(1);
});

test("a response that predates a stored edit does not overwrite it", async () => {
  const { cache } = createCache();
  cache.requestFrames([0]);
  await flushPromises();
  cache.invalidateFrames([0]);
  cache.updateShapes(0, () => createShapes(9));
  await flushPromises();
  expect(cache.getFrame(0)?.shapes).toEqual(createShapes(9));
});

test("a failed load exposes its error and is retried on the next request", async () => {
  const { cache, fetchShapes } = createCache();
  fetchShapes.mockRejectedValueOnce(new Error("down"));
  cache.requestFrames([0]);
  await flushPromises();
  expect([cache.getFrame(0), cache.getError(0)]).toEqual([undefined, "down"]);
  cache.requestFrames([0]);
  await flushPromises();
  expect(cache.getFrame(0)?.shapes).toEqual(createShapes(1));
});
