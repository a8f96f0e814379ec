export const formatCount = (count: number, noun: string, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const capitalizeText = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const formatDateTime = (isoTimestamp: string) =>
  new Date(isoTimestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const formatPercent = (fraction: number | null) =>
  fraction?.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }) ?? "–";

export function formatDuration(hours: number): string {
  const minutes = Math.round(hours * 60);
  if (minutes < 60) return `${minutes} min`;
  return `${hours.toLocaleString("en", { maximumFractionDigits: hours < 100 ? 1 : 0 })} h`;
}

export function formatBytes(bytes: number): string {
  const exponent = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const unit = ["byte", "kilobyte", "megabyte", "gigabyte"][exponent];
  return (bytes / 1000 ** exponent).toLocaleString("en", {
    style: "unit",
    unit,
    maximumSignificantDigits: 3,
  });
}
