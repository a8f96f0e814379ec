import type { ToolFactories } from "../model/state/tool";
import { BoxTool } from "./box";
import { BrushTool } from "./brush";
import { CommentTool } from "./comment";
import { InteractiveSegmentationTool } from "./interactiveSegmentation";
import { OutlineTool } from "./outline";
import { PolygonTool } from "./polygon";
import { SelectTool } from "./select";

export const TOOL_FACTORIES: ToolFactories = {
  select: (context) => new SelectTool(context),
  segment: (context) => new InteractiveSegmentationTool(context),
  polygon: (context) => new PolygonTool(context, "replace"),
  outline: (context) => new OutlineTool(context),
  brush: (context) => new BrushTool(context, "paint"),
  eraser: (context) => new BrushTool(context, "erase"),
  addPolygon: (context) => new PolygonTool(context, "add"),
  subtractPolygon: (context) => new PolygonTool(context, "subtract"),
  box: (context) => new BoxTool(context),
  comment: (context) => new CommentTool(context),
};
