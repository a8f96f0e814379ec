import { expect, test } from "vitest";
import { SelectTool } from "./select";
import { createPointer, FakeToolContext, simulateDrag } from "./testing";

test("hovering highlights a track, and a press that moves less than the drag threshold selects it", () => {
  const context = new FakeToolContext();
  const tool = new SelectTool(context);
  context.findTrackAt.mockReturnValue(3);
  tool.onPointerMove(createPointer(10, 10));
  expect(tool.getPreview().hoveredTrackId).toBe(3);
  simulateDrag(tool, [
    [10, 10],
    [11, 10],
  ]);
  expect(context.selectTrack).toHaveBeenCalledWith(3);
  expect(context.panBy).not.toHaveBeenCalled();
});

test("a drag pans and keeps the selection", () => {
  const context = new FakeToolContext();
  simulateDrag(new SelectTool(context), [
    [10, 10],
    [20, 10],
    [20, 15],
  ]);
  expect(context.panBy.mock.calls).toEqual([
    [20, 0],
    [0, 10],
  ]);
  expect(context.selectTrack).not.toHaveBeenCalled();
});
