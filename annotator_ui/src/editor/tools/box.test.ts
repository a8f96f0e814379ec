import { expect, test } from "vitest";
import { createRectFromCorners } from "../../shared/masks/rect";
import { BoxTool } from "./box";
import { FakeToolContext, simulateClicks, simulateDrag } from "./testing";

test.each([
  [
    "draws",
    [
      [100, 90],
      [70, 70],
    ],
    [70, 70, 100, 90],
  ],
  [
    "draws no further than the frame",
    [
      [150, 90],
      [300, 300],
    ],
    [150, 90, 200, 120],
  ],
  [
    "moves",
    [
      [30, 30],
      [35, 40],
    ],
    [15, 20, 55, 60],
  ],
  [
    "resizes by a side",
    [
      [50, 30],
      [60, 99],
    ],
    [10, 10, 60, 50],
  ],
  [
    "resizes by a corner, past the other side",
    [
      [10, 10],
      [70, 0],
    ],
    [50, 0, 70, 50],
  ],
])("a drag %s", (_name, points, expectedCorners) => {
  const context = new FakeToolContext(undefined, createRectFromCorners([10, 10, 50, 50]));
  simulateDrag(new BoxTool(context), points);
  expect(context.savedBoxes).toEqual([createRectFromCorners(expectedCorners)]);
});

test("two clicks draw a box", () => {
  const context = new FakeToolContext();
  simulateClicks(new BoxTool(context), [
    [10, 10],
    [40, 30],
  ]);
  expect(context.savedBoxes).toEqual([createRectFromCorners([10, 10, 40, 30])]);
});

test("a click inside the box, or a move out of the frame, saves nothing", () => {
  const context = new FakeToolContext(undefined, createRectFromCorners([10, 10, 50, 50]));
  const tool = new BoxTool(context);
  simulateClicks(tool, [[30, 30]]);
  simulateDrag(tool, [
    [30, 30],
    [900, 30],
  ]);
  expect(context.savedBoxes).toEqual([]);
  expect(tool.isBusy).toBe(false);
});
