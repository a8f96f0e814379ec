import { beforeEach, expect, test, vi } from "vitest";
import { EMPTY_MASK } from "../../shared/masks/mask";
import { createRectMask } from "../../shared/masks/testing";
import { HOVER_DELAY_MILLISECONDS, InteractiveSegmentationTool } from "./interactiveSegmentation";
import { createPointer, FakeToolContext, simulateClicks, simulateDrag } from "./testing";

const getModelMask = (stepCount: number) => createRectMask(0, 0, stepCount, 10);

/** Returns a tool whose mock model widens its input mask by one column. */
function createTool(mask = EMPTY_MASK) {
  const context = new FakeToolContext(mask);
  context.segmentMask.mockImplementation((_target, { bounds }) =>
    Promise.resolve(getModelMask(bounds.x1 + 1)),
  );
  return { context, tool: new InteractiveSegmentationTool(context) };
}

beforeEach(() => void vi.useFakeTimers());

test("a box and positive and negative clicks each refine the previous result, and are saved as one edit", async () => {
  const { context, tool } = createTool();
  simulateDrag(tool, [
    [1, 2],
    [50, 60],
  ]);
  simulateClicks(tool, [[10, 10]]);
  simulateClicks(tool, [[20, 20]], { isRightButton: true });
  await vi.runAllTimersAsync();
  expect(context.segmentMask.mock.calls.map(([, , prompt]) => prompt)).toEqual([
    { box: { x0: 1, y0: 2, x1: 50, y1: 60 }, clicks: [] },
    { box: null, clicks: [{ x: 10, y: 10, positive: true }] },
    { box: null, clicks: [{ x: 20, y: 20, positive: false }] },
  ]);
  expect(tool.getPreview().draftMask).toEqual(getModelMask(3));
  tool.finishGesture();
  expect(context.savedMasks).toMatchObject([
    { mask: getModelMask(3), options: { prompts: [], isReplacement: false } },
  ]);
});

test("hovering sends one debounced request, and saves nothing", async () => {
  const { context, tool } = createTool();
  for (let x = 1; x < 9; x++) tool.onPointerMove(createPointer(x, 5));
  await vi.advanceTimersByTimeAsync(HOVER_DELAY_MILLISECONDS);
  expect(context.segmentMask).toHaveBeenCalledTimes(1);
  expect(tool.getPreview().suggestedMask).toEqual(getModelMask(1));
  tool.finishGesture();
  expect(context.savedMasks).toEqual([]);
});

test("finishing before the response saves immediately, with the pending prompts", () => {
  const { context, tool } = createTool(getModelMask(5));
  simulateClicks(tool, [[10, 10]]);
  tool.finishGesture();
  const prompts = [{ clicks: [{ x: 10, y: 10, positive: true }] }];
  expect(context.savedMasks).toMatchObject([{ mask: getModelMask(5), options: { prompts } }]);
});

test("only a restart ignores the current mask, and it saves nothing without a click", async () => {
  const { context, tool } = createTool(getModelMask(5));
  tool.restartFromEmptyMask();
  tool.finishGesture();
  expect(context.savedMasks).toEqual([]);
  tool.restartFromEmptyMask();
  simulateClicks(tool, [[10, 10]]);
  await vi.runAllTimersAsync();
  tool.finishGesture();
  expect(context.savedMasks).toMatchObject([{ mask: getModelMask(1), options: { isReplacement: true } }]);
});

test("an undone or failed click restores the previous mask", async () => {
  const { context, tool } = createTool();
  simulateClicks(tool, [
    [10, 10],
    [20, 20],
  ]);
  await vi.runAllTimersAsync();
  tool.undoLastPoint();
  context.segmentMask.mockResolvedValueOnce(null);
  simulateClicks(tool, [[30, 30]]);
  await vi.runAllTimersAsync();
  expect(tool.getPreview()).toMatchObject({ draftMask: getModelMask(1), clicks: [{ x: 10 }] });
});
