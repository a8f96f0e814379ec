import { fetchSheet } from "../../../shared/api/queries";
import type { Sequence } from "../../../shared/api/types";
import { areMasksEqual, type Mask } from "../../../shared/masks/mask";
import { decodeRle } from "../../../shared/masks/rle";
import { formatCount } from "../../../shared/ui/format";

/** Maps a frame to the track's mask as the contact sheet last displayed it. */
export type ViewedMasks = Map<number, { mask: Mask | null; isUnchecked: boolean }>;

const PAGE_SIZE = 500;

/**
 * Compares the stored masks of `trackId` with `viewedMasks`. Returns the oldest revision that it read and, if
 * a mask blocks the approval, its frame and the reason.
 */
export async function compareWithViewedMasks(
  { height }: Sequence,
  trackId: number,
  viewedMasks: ViewedMasks,
) {
  const cells = [];
  let revision = Infinity;
  for (let totalCount = 1; cells.length < totalCount;) {
    const page = await fetchSheet(trackId, { order: "time", offset: cells.length, limit: PAGE_SIZE });
    cells.push(...page.cells);
    [revision, totalCount] = [Math.min(revision, page.revision), page.total];
  }
  const unviewedCount = cells.filter(({ frame }) => !viewedMasks.has(frame)).length;
  for (const { frame, shape } of cells) {
    const viewedEntry = viewedMasks.get(frame);
    const createMismatch = (reason: string) => ({ revision, mismatch: { frame, reason } });
    if (!viewedEntry) return createMismatch(`${formatCount(unviewedCount, "mask")} still to look at`);
    if (shape.rle === null) return createMismatch(`Frame ${frame} has no mask yet`);
    if (!viewedEntry.mask || !areMasksEqual(viewedEntry.mask, decodeRle(shape.rle, height)))
      return createMismatch(`The mask in frame ${frame} has changed since you saw it. Look at it again`);
    if (viewedEntry.isUnchecked)
      return createMismatch(`The mask in frame ${frame} is not ticked. Tick it if it is right`);
  }
  return { revision, mismatch: null };
}
