import { expect, test } from "vitest";
import { subtractMask, unionMasks } from "../../shared/masks/algebra";
import { createRectMask } from "../../shared/masks/testing";
import { BrushTool } from "./brush";
import { createPointer, FakeToolContext, simulateDrag } from "./testing";

const square = createRectMask(10, 10, 30, 30);

test("a stroke is saved as one edit that adds to the mask", () => {
  const context = new FakeToolContext(square);
  simulateDrag(new BrushTool(context, "paint"), [
    [25, 20],
    [40, 20],
    [49, 20],
  ]);
  expect(context.savedMasks.map(({ mask }) => mask)).toEqual([
    unionMasks(square, createRectMask(25, 20, 50, 21)),
  ]);
});

test.each([
  ["erase", false],
  ["paint", true],
] as const)("mode %s with right button %s erases", (mode, isRightButton) => {
  const context = new FakeToolContext(square);
  simulateDrag(
    new BrushTool(context, mode),
    [
      [0, 20],
      [40, 20],
    ],
    { isRightButton },
  );
  expect(context.currentTarget.mask).toEqual(subtractMask(square, createRectMask(0, 20, 41, 21)));
});

test("saves nothing for a stroke that changes no pixel, is canceled, or targets a locked track", () => {
  const context = new FakeToolContext(square);
  const tool = new BrushTool(context, "paint");
  simulateDrag(tool, [
    [15, 15],
    [20, 20],
  ]);
  tool.onPointerDown(createPointer(50, 50));
  tool.cancelGesture();
  tool.onPointerUp();
  context.isLocked = true;
  simulateDrag(tool, [
    [50, 50],
    [60, 60],
  ]);
  expect(context.savedMasks).toEqual([]);
});

test("a right-button drag with Alt sets the brush size", () => {
  const context = new FakeToolContext(square);
  simulateDrag(
    new BrushTool(context, "paint"),
    [
      [50, 50],
      [59, 50],
    ],
    { isRightButton: true, altKey: true },
  );
  expect(context.brushSize).toBe(10);
  expect(context.savedMasks).toEqual([]);
});

test("a mask that is regenerated during a stroke does not replace the draft", () => {
  const context = new FakeToolContext(square);
  const tool = new BrushTool(context, "paint");
  tool.onPointerDown(createPointer(50, 50));
  context.regenerateMask(createRectMask(0, 0, 5, 5));
  tool.onPointerUp();
  expect(context.currentTarget.mask).toEqual(unionMasks(square, createRectMask(50, 50, 51, 51)));
});
