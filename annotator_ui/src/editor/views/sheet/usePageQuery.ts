import { useQuery } from "@tanstack/react-query";
import { difference } from "es-toolkit";
import { useState } from "react";
import { type fetchSheet, getSheetQuery, type SheetPageRequest } from "../../../shared/api/queries";
import { usePreferences } from "../../model/state/preferences";

type SheetResponse = Awaited<ReturnType<typeof fetchSheet>>;

/**
 * Fetches one page of a track's sheet. `frames` is the order of the whole sheet, and `getPageRequest`
 * addresses any page. The order by uncertainty is frozen at the first response, and new frames are appended
 * to it. Otherwise each accepted mask would move to the end, and an unviewed one would replace it under the
 * pointer.
 */
export function usePageQuery(trackId: number, page: number) {
  const { sheetOrder: order, sheetSize: limit } = usePreferences();
  const [frozenOrder, setFrozenOrder] = useState<{ frames: number[]; firstPage: SheetResponse }>();
  const getPageRequest = (index: number): SheetPageRequest =>
    frozenOrder
      ? { order, frames: frozenOrder.frames.slice(index * limit, (index + 1) * limit) }
      : { order, offset: index * limit, limit };
  const query = useQuery({
    ...getSheetQuery(trackId, getPageRequest(page)),
    initialData: page === 0 ? frozenOrder?.firstPage : undefined,
  });
  const addedFrames =
    order === "doubt" ? difference(query.data?.frames ?? [], frozenOrder?.frames ?? []) : [];
  if (query.data && addedFrames.length > 0)
    setFrozenOrder({
      frames: [...(frozenOrder?.frames ?? []), ...addedFrames],
      firstPage: frozenOrder?.firstPage ?? query.data,
    });
  return { query, frames: frozenOrder?.frames ?? query.data?.frames, getPageRequest };
}
