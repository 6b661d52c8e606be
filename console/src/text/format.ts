const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

/** Such as "0.42 ms", "1.5 s" or "3 min 20 s". */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Number(ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0))} ms`;
  if (ms < MINUTE - 50) return `${Number((ms / SECOND).toFixed(1))} s`;
  if (ms < HOUR - SECOND / 2) return inTwoUnits(ms / SECOND, 60, "min", "s");
  if (ms < DAY - MINUTE / 2) return inTwoUnits(ms / MINUTE, 60, "h", "min");
  return inTwoUnits(ms / HOUR, 24, "d", "h");
}

function inTwoUnits(amount: number, perLarge: number, large: string, small: string): string {
  const whole = Math.round(amount);
  const rest = whole % perLarge;
  return `${Math.floor(whole / perLarge)} ${large}${rest > 0 ? ` ${rest} ${small}` : ""}`;
}

/** Such as "just now", "5 min ago" or "in 2 h". */
export function formatRelative(timeMs: number, nowMs: number): string {
  const distance = Math.abs(nowMs - timeMs);
  if (distance < 10 * SECOND) return "just now";
  const [size, unit] =
    distance < MINUTE
      ? [SECOND, "s"]
      : distance < HOUR
        ? [MINUTE, "min"]
        : distance < DAY
          ? [HOUR, "h"]
          : [DAY, "d"];
  const amount = `${Math.floor(distance / size)} ${unit}`;
  return timeMs < nowMs ? `${amount} ago` : `in ${amount}`;
}

const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** In the browser's zone and language. */
export function formatDateTime(timeMs: number): string {
  return Number.isNaN(new Date(timeMs).getTime()) ? "" : DATE_TIME.format(timeMs);
}

export function formatCount(count: number | bigint): string {
  return count.toLocaleString("en");
}

export function formatBytes(bytes: number | bigint): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(bytes), 1)) / 10), units.length - 1);
  return `${Number((Number(bytes) / 1024 ** power).toFixed(1))} ${units[power]}`;
}
