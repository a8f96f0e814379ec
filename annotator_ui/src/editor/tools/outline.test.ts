import { expect, test } from "vitest";
import { subtractMask, unionMasks, xorMasks } from "../../shared/masks/algebra";
import { createRectMask, isPixelSet } from "../../shared/masks/testing";
import { OutlineTool } from "./outline";
import { createPointer, FakeToolContext, simulateClicks, simulateDrag } from "./testing";

const hole = createRectMask(30, 30, 40, 40);
const island = createRectMask(150, 100, 151, 101);
const initialMask = unionMasks(subtractMask(createRectMask(20, 20, 80, 60), hole), island);

function createTool() {
  const context = new FakeToolContext(initialMask);
  return { context, tool: new OutlineTool(context) };
}

test("components and holes become rings, and a click on a vertex saves nothing", () => {
  const { context, tool } = createTool();
  expect(tool.getPreview().paths).toHaveLength(3);
  simulateClicks(tool, [[80, 60]]);
  expect(context.savedMasks).toEqual([]);
});

test("a drag moves a vertex as one edit, and keeps the hole and the island", () => {
  const { context, tool } = createTool();
  simulateDrag(tool, [
    [80, 60],
    [90, 70],
    [100, 80],
  ]);
  expect(context.savedMasks.map(({ label }) => label)).toEqual(["Move vertex"]);
  const { mask } = context.currentTarget;
  expect([isPixelSet(mask, 95, 75), isPixelSet(mask, 35, 35), isPixelSet(mask, 150, 100)]).toEqual([
    true,
    false,
    true,
  ]);
});

test("a drag from an edge inserts a vertex, and Alt+click deletes it", () => {
  const { context, tool } = createTool();
  simulateDrag(tool, [
    [50, 60],
    [50, 80],
  ]);
  expect(xorMasks(context.currentTarget.mask, initialMask).area).toBe((60 * 20) / 2);
  simulateClicks(tool, [[50, 80]], { altKey: true });
  expect(context.currentTarget.mask).toEqual(initialMask);
});

test.each([
  [
    [
      [80, 20],
      [100, 20],
      [100, 60],
      [80, 60],
    ],
  ],
  [
    [
      [80, 60],
      [100, 60],
      [100, 20],
      [80, 20],
    ],
  ],
])("Shift+click redraws the shorter section between two vertices", ([firstPoint, ...otherPoints]) => {
  const { context, tool } = createTool();
  simulateClicks(tool, [firstPoint], { shiftKey: true });
  simulateClicks(tool, otherPoints);
  expect(context.savedMasks.map(({ mask }) => mask)).toEqual([
    unionMasks(initialMask, createRectMask(80, 20, 100, 60)),
  ]);
});

test("an unfinished redraw ends at the nearest vertex", () => {
  const { context, tool } = createTool();
  simulateClicks(tool, [[80, 20]], { shiftKey: true });
  simulateClicks(tool, [
    [100, 20],
    [100, 60],
  ]);
  tool.finishGesture();
  expect(context.currentTarget.mask).toEqual(unionMasks(initialMask, createRectMask(80, 20, 100, 60)));
});

test("canceling a drag restores the vertex", () => {
  const { context, tool } = createTool();
  tool.onPointerDown(createPointer(80, 60));
  tool.onPointerMove(createPointer(100, 80));
  tool.cancelGesture();
  expect(tool.getPreview().draftMask).toEqual(initialMask);
  expect(context.savedMasks).toEqual([]);
});

test("a regenerated mask does not replace the open outline, but an undo does", () => {
  const { context, tool } = createTool();
  tool.getPreview();
  context.regenerateMask(hole);
  expect(tool.getPreview().draftMask).toEqual(initialMask);
  simulateDrag(tool, [
    [80, 60],
    [100, 80],
  ]);
  context.currentTarget = { ...context.currentTarget, mask: hole, isGenerated: true };
  expect(tool.getPreview().draftMask).toEqual(hole);
});

test("a click away from the outline selects a track", () => {
  const { context, tool } = createTool();
  context.findTrackAt.mockReturnValue(7);
  simulateClicks(tool, [[120, 10]]);
  expect(context.selectTrack).toHaveBeenCalledWith(7);
});
