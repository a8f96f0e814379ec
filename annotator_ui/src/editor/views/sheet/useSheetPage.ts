import { useEffect, useMemo, useRef, useState } from "react";
import { useStore } from "zustand";
import { parseShape } from "../../../shared/annotations/parsing";
import { applyPatch, type ShapePatch } from "../../../shared/annotations/patches";
import { isUnreviewed } from "../../../shared/annotations/shapes";
import type { Mask } from "../../../shared/masks/mask";
import { usePreferences } from "../../model/state/preferences";
import { useEditor } from "../common/context";
import { usePageQuery } from "./usePageQuery";
import { areNullableMasksEqual, type SheetCellData } from "./useViewedCells";

/** Returns one page of a track's masks, and the checkbox state that selects which of them are accepted. */
export function useSheetPage(trackId: number) {
  const editor = useEditor();
  const limit = usePreferences(({ sheetSize }) => sheetSize);
  const [page, setPage] = useState(0);
  const { query, frames, getPageRequest } = usePageQuery(trackId, page);
  const storedCells = useMemo(
    () =>
      query.data?.cells.map(({ frame, shape }) => ({
        frame,
        shape: parseShape(shape, editor.sequence.height),
      })),
    [query.data, editor],
  );
  useStore(editor.outbox.store, ({ entries }) => entries);
  // The patches of a stored edit stay applied until the page has been refetched at that revision.
  const [recentEdits, setRecentEdits] = useState<{ revision: number; patches: readonly ShapePatch[] }[]>([]);
  useEffect(
    () =>
      editor.outbox.addListener({
        onStored: ({ patches }, { revision }) => setRecentEdits((edits) => [...edits, { revision, patches }]),
      }),
    [editor],
  );
  const unfetchedPatches = recentEdits.flatMap(({ revision, patches }) =>
    revision > (query.data?.revision ?? 0) ? patches : [],
  );
  const cells = storedCells?.flatMap(({ frame, shape }) => {
    const storedShapes = unfetchedPatches
      .filter((patch) => patch.frame === frame)
      .reduce(applyPatch, [shape]);
    const displayedShape = editor.player
      .getShapes(frame, storedShapes)
      .find((candidate) => candidate.trackId === trackId);
    return displayedShape ? [{ frame, shape: displayedShape }] : [];
  });

  const [checkStates, setCheckStates] = useState<
    ReadonlyMap<number, { isChecked: boolean; mask: Mask | null }>
  >(new Map());
  const lastToggledIndexRef = useRef(0);
  // An uncertain mask must be checked explicitly, and is unchecked again when its pixels change.
  const isChecked = ({ frame, shape }: SheetCellData) => {
    const checkState = checkStates.get(frame);
    if (!isUnreviewed(shape) || checkState?.isChecked === false) return false;
    return (
      !shape.isUncertain || (checkState !== undefined && areNullableMasksEqual(checkState.mask, shape.mask))
    );
  };
  const setCellsChecked = (targetCells: readonly SheetCellData[], shouldCheck: boolean) =>
    setCheckStates(
      new Map([
        ...checkStates,
        ...targetCells.map(
          ({ frame, shape }) => [frame, { isChecked: shouldCheck, mask: shape.mask }] as const,
        ),
      ]),
    );

  return {
    query,
    cells,
    page,
    pageCount: Math.ceil((frames?.length ?? 0) / limit),
    frames,
    getPageRequest,
    setPage,
    /** Opens the page that contains `frame`. */
    goToPageOfFrame: (frame: number) => {
      const index = frames?.indexOf(frame) ?? -1;
      if (index >= 0) setPage(Math.floor(index / limit));
      void query.refetch();
    },
    isChecked,
    setAllChecked: (shouldCheck: boolean) => setCellsChecked(cells ?? [], shouldCheck),
    toggleCell: (index: number, isRange: boolean) => {
      const anchorIndex = isRange ? lastToggledIndexRef.current : index;
      lastToggledIndexRef.current = index;
      setCellsChecked(
        cells!.slice(Math.min(anchorIndex, index), Math.max(anchorIndex, index) + 1),
        !isChecked(cells![index]),
      );
    },
  };
}
