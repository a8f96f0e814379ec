import { expect, test } from "vitest";
import { groupIntoPeriods } from "./periods";

const createHourRow = (day: number, hour: number, remainingCount: number) => ({
  hour: new Date(2026, 9, day, hour).toISOString(),
  fixes: 2,
  accepted: 10,
  active_hours: 0.5,
  left: remainingCount,
});

test.each([
  ["hour", [createHourRow(5, 9, 90), createHourRow(5, 12, 70)], [2, 0, 0, 2], [90, 90, 90, 70]],
  // Daylight saving time ends in Europe on October 25.
  [
    "day",
    [createHourRow(24, 0, 90), createHourRow(24, 23, 80), createHourRow(27, 1, 50)],
    [4, 0, 0, 2],
    [80, 80, 80, 50],
  ],
])(
  "grouped by %s, idle periods have no corrections and repeat the remaining count",
  (unit, hours, expectedCorrectionCounts, expectedRemainingCounts) => {
    const result = groupIntoPeriods(hours);
    expect(result.unit).toBe(unit);
    expect(result.periods.map((period) => period.correctionCount)).toEqual(expectedCorrectionCounts);
    expect(result.periods.map((period) => period.remainingCount)).toEqual(expectedRemainingCounts);
  },
);
