import { expect, test } from "vitest";
import { estimateRemainingHours } from "./remainingTime";

test("estimates the remaining time from the progress rate of the current step", () => {
  const estimateHours = (minutes: number, progress: number) =>
    estimateRemainingHours({ id: 1, state: "running", progress }, minutes * 60_000);
  expect(estimateHours(0, 0.2)).toBeNull();
  expect(estimateHours(10, 0.3)).toBeCloseTo(70 / 60);
  expect(estimateHours(11, 0.1)).toBeNull();
  expect(estimateHours(12, 0.55)).toBeCloseTo(1 / 60);
});
