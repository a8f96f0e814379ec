import { expect, test } from "vitest";
import { subtractMask, unionMasks } from "../../shared/masks/algebra";
import { createRectMask } from "../../shared/masks/testing";
import { PolygonTool } from "./polygon";
import { createPointer, FakeToolContext, simulateClicks, simulateDrag } from "./testing";

const initialMask = createRectMask(10, 10, 30, 30);
const corners = [
  [20, 20],
  [50, 20],
  [50, 40],
  [20, 40],
];
const polygonMask = createRectMask(20, 20, 50, 40);

test.each([
  ["replace", polygonMask],
  ["add", unionMasks(initialMask, polygonMask)],
  ["subtract", subtractMask(initialMask, polygonMask)],
] as const)("mode %s saves one edit when the gesture finishes", (mode, expectedMask) => {
  const context = new FakeToolContext(initialMask);
  const tool = new PolygonTool(context, mode);
  simulateClicks(tool, corners);
  expect(context.savedMasks).toEqual([]);
  tool.finishGesture();
  expect(context.savedMasks.map(({ mask }) => mask)).toEqual([expectedMask]);
  expect(tool.isBusy).toBe(false);
});

test("a click on the first vertex closes the polygon, which is saved with the mask", () => {
  const context = new FakeToolContext(initialMask);
  simulateClicks(new PolygonTool(context, "replace"), [...corners, [21, 21]]);
  expect(context.currentTarget.mask).toEqual(polygonMask);
  expect(context.currentTarget.polygons).toEqual([corners.map(([x, y]) => ({ x, y }))]);
});

test("a right click removes a vertex, and removing the last one cancels the gesture", () => {
  const context = new FakeToolContext();
  const tool = new PolygonTool(context, "replace");
  simulateClicks(tool, [...corners, [5, 90]]);
  simulateClicks(tool, [[0, 0]], { isRightButton: true });
  tool.finishGesture();
  expect(context.currentTarget.mask).toEqual(polygonMask);
  simulateClicks(tool, [[1, 1]]);
  simulateClicks(tool, [[1, 1]], { isRightButton: true });
  expect(tool.isBusy).toBe(false);
});

test("moving with Shift or the button held adds vertices", () => {
  const context = new FakeToolContext();
  const tool = new PolygonTool(context, "replace");
  simulateDrag(tool, corners.slice(0, 2));
  tool.onPointerMove(createPointer(99, 99));
  corners.slice(2).forEach(([x, y]) => tool.onPointerMove(createPointer(x, y, { shiftKey: true })));
  tool.finishGesture();
  expect(context.currentTarget.mask).toEqual(polygonMask);
});

test("a canceled or zero-area polygon does not change the mask", () => {
  const context = new FakeToolContext(initialMask);
  const tool = new PolygonTool(context, "replace");
  simulateClicks(tool, corners);
  tool.cancelGesture();
  simulateClicks(tool, corners.slice(0, 2));
  tool.finishGesture();
  expect(context.savedMasks).toEqual([]);
});

test("the polygon is added to the mask that was displayed when the gesture started", () => {
  const context = new FakeToolContext(initialMask);
  const tool = new PolygonTool(context, "add");
  simulateClicks(tool, corners);
  context.regenerateMask(createRectMask(100, 100, 110, 110));
  tool.finishGesture();
  expect(context.currentTarget.mask).toEqual(unionMasks(initialMask, polygonMask));
  expect(context.savedMasks[0].target.base.version).toBe(1);
});
