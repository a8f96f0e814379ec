import { groupBy, sumBy } from "es-toolkit";
import type { Schemas } from "../../shared/api/types";

const HOUR_MILLISECONDS = 3_600_000;
const MAX_HOURLY_SPAN_HOURS = 48;

export interface Period {
  label: string;
  correctionCount: number;
  acceptedCount: number;
  activeHours: number;
  remainingCount: number;
}

/** Groups `hours` by hour or, if they span more than two days, by local day. Idle periods are included. */
export function groupIntoPeriods(hours: readonly Schemas["HourlyProgress"][]): {
  unit: "hour" | "day";
  periods: Period[];
} {
  if (hours.length === 0) return { unit: "hour", periods: [] };
  const [firstTime, lastTime] = [hours[0], hours.at(-1)!].map(({ hour }) => Date.parse(hour));
  const isGroupedByDay = lastTime - firstTime > MAX_HOURLY_SPAN_HOURS * HOUR_MILLISECONDS;
  const getPeriodStart = (time: number) => (isGroupedByDay ? new Date(time).setHours(0, 0, 0, 0) : time);
  // A local day has 23 to 25 hours, so 26 hours after its start is always in the next day.
  const getNextPeriodStart = (start: number) =>
    getPeriodStart(start + (isGroupedByDay ? 26 : 1) * HOUR_MILLISECONDS);
  const dateFormat = new Intl.DateTimeFormat(
    [],
    isGroupedByDay
      ? { month: "short", day: "numeric" }
      : { weekday: "short", hour: "numeric", minute: "2-digit" },
  );
  const groups = groupBy(hours, ({ hour }) => getPeriodStart(Date.parse(hour)));
  const periods: Period[] = [];
  for (let start = getPeriodStart(firstTime); start <= lastTime; start = getNextPeriodStart(start)) {
    const rows = groups[start] ?? [];
    periods.push({
      label: dateFormat.format(start),
      correctionCount: sumBy(rows, (row) => row.fixes),
      acceptedCount: sumBy(rows, (row) => row.accepted),
      activeHours: sumBy(rows, (row) => row.active_hours),
      remainingCount: rows.at(-1)?.left ?? periods.at(-1)!.remainingCount,
    });
  }
  return { unit: isGroupedByDay ? "day" : "hour", periods };
}
