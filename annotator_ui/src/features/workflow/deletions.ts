import { api, unwrapResponse } from "../../shared/api/client";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { formatCount } from "../../shared/ui/format";
import { showNotice } from "../../shared/ui/notifications";

const ACTION_NAMES: Record<string, string> = {
  set_mask: "Drew a mask",
  approve: "Accepted masks",
  set_ignore: "Edited",
  set_depth: "Changed the depth",
  set_box: "Set a box",
  mark_outside: "Marked outside",
  add_track: "Added a track",
  delete_track: "Deleted a track",
  set_class: "Changed the class",
  split_track: "Split a track",
  merge_tracks: "Merged tracks",
  swap_tracks: "Swapped tracks",
  revert: "Undo or redo",
  restore: "Restored a deletion",
  follow: "Followed an object",
  import: "Imported labels",
};

export const describeAction = (action: string) => ACTION_NAMES[action] ?? action.replaceAll("_", " ");

/**
 * Returns a mutation that takes an edit's id, restores the shapes that the edit deleted, and reports the
 * result.
 */
export const useRestoreDeletion = (projectId: number) =>
  useApiMutation(["project", projectId], async (edit_id: number) => {
    const result = await unwrapResponse(
      api.POST("/api/edits/{edit_id}/restore", { params: { path: { edit_id } } }),
    );
    const { restored_shape_count: restoredCount, skipped_shape_count: skippedCount } = result;
    const restoredText = restoredCount > 0 ? `Restored ${formatCount(restoredCount, "frame")}` : "Restored";
    showNotice(
      skippedCount > 0
        ? `${restoredText}. Kept the newer mask in ${formatCount(skippedCount, "frame")}`
        : restoredText,
    );
  });
