const MIB = 2 ** 20;
const UNITS: Readonly<Record<string, number>> = { mib: MIB, gib: 2 ** 30, mb: 1e6, gb: 1e9 };

/** The bytes in a text such as "512MiB"; NaN if it is no size. */
function sizeBytes(text: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?([mg]i?b)$/i.exec(text) ?? [];
  return Math.round(Number(number) * (UNITS[unit.toLowerCase()] ?? Number.NaN));
}

/** Infinity for "none". */
export function memoryLimitBytes(text: string): number {
  return text.toLowerCase() === "none" ? Number.POSITIVE_INFINITY : sizeBytes(text);
}

export function memoryLimitFault(text: string): string | undefined {
  const bytes = memoryLimitBytes(text);
  if (Number.isNaN(bytes)) return `"${text}" is not a size in MiB, GiB, MB or GB, such as 512MiB, or none`;
  return bytes >= MIB ? undefined : `${text} must be at least 1MiB; for no limit, write none`;
}

export function formatMiB(bytes: number): string {
  return `${Math.ceil(bytes / MIB).toLocaleString("en")} MiB`;
}
