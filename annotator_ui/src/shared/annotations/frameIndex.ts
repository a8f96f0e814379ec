/**
 * Returns the index of the first element of the sorted `frames` that is at least `frame`, or the last index.
 */
export function findFrameIndex(frames: readonly number[], frame: number): number {
  let [low, high] = [0, frames.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (frames[middle] < frame) low = middle + 1;
    else high = middle;
  }
  return low;
}
