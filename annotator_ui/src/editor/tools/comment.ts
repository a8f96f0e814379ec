import type { Point } from "../../shared/masks/mask";
import type { ToolPreview } from "../model/state/tool";
import { SelectTool } from "./select";

/** Sets a comment's position on a click, and pans on a drag. */
export class CommentTool extends SelectTool {
  protected override onClick(position: Point): void {
    this.context.setCommentPosition(position);
  }

  override getPreview(): ToolPreview {
    return { cursor: "crosshair" };
  }
}
