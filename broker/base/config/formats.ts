import ms from "ms";
import semver from "semver";
import { isPermission, isToolPattern, NAME_PATTERN, NAME_RULE, PERMISSION_NAMES } from "../names.js";
import { didYouMean } from "../nearest.js";
import { withHost } from "./database-url.js";

/** setTimeout fires at once when given more. */
const MAX_DURATION_MS = 2 ** 31 - 1;

const MIB = 2 ** 20;
const UNITS: Readonly<Record<string, number>> = { mib: MIB, gib: 2 ** 30, mb: 1e6, gb: 1e9 };

/** The milliseconds in a text such as "30s"; NaN if it is no duration. */
export function durationMs(text: string): number {
  return /[a-z]$/i.test(text) ? Math.round(ms(text as ms.StringValue) ?? Number.NaN) : Number.NaN;
}

/** The text is not quoted back, since it may hold a password. */
export function databaseUrlFault(text: string): string | undefined {
  // A bare /, ? or # in a password would make the rest of it pass for a name, which messages show.
  const isCutShort = /^[^/]*\/\/[^/?#@]*(\/[^?]*|[?#][^=]*)@/.test(text);
  if (/^postgres(ql)?:\/\//.test(text) && URL.canParse(withHost(text)) && !isCutShort) return undefined;
  return "must be a URL such as postgres://tenon@localhost:5432/tenon, with any odd character of a password percent-encoded";
}

/** A list of patterns may be written as one text, with commas. */
export function patternsIn(value: string | readonly string[]): string[] {
  return [value].flat().flatMap((text) => text.split(",").map((pattern) => pattern.trim()));
}

function patternsFault(
  text: string,
  isGood: (pattern: string) => boolean,
  example: string,
): string | undefined {
  const bad = patternsIn(text).find((pattern) => !isGood(pattern));
  return bad === undefined ? undefined : `"${bad}" is not a pattern such as ${example}`;
}

/** The string formats of our own files. Each says what is wrong with a text, or nothing. */
export const CONFIG_FORMATS: Readonly<Record<string, (text: string) => string | undefined>> = {
  duration(text) {
    if (/^[\d.]+$/.test(text)) return `${text} needs a unit, such as ${text}s or ${text}ms`;
    const length = durationMs(text);
    if (Number.isNaN(length)) return `"${text}" is not a duration, such as 500ms, 30s, 5m or 2h`;
    return length >= 1 && length <= MAX_DURATION_MS ? undefined : `${text} must be between 1ms and 24d`;
  },
  age: (text) => (durationMs(text) >= 1 ? undefined : `"${text}" is not an age, such as 12h, 30d or 1y`),
  size: (text) =>
    text !== "none" && !memoryLimitFault(text)
      ? undefined
      : `"${text}" is not a size, such as 512MiB or 2GiB`,
  "tool-patterns": (text) => patternsFault(text, isToolPattern, "crm.delete_*"),
  "caller-patterns": (text) =>
    patternsFault(
      text,
      (pattern) => /^!?(operator|\*|(client|plugin|trigger):[a-z0-9_*-]+)$/.test(pattern),
      "client:* or operator",
    ),
  // The text is not quoted back, since it may hold a password.
  "base-url"(text) {
    if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
      return "must be an http or https URL, such as http://localhost:11434/v1";
    }
    const { username, password } = new URL(text);
    return username || password || /[?#]/.test(text) ? "must have no user, password, ? or #" : undefined;
  },
  "memory-limit": memoryLimitFault,
  "database-url": databaseUrlFault,
  "host-name"(text) {
    if (/^[\w-]+(\.[\w-]+)*$/.test(text)) return undefined;
    return `"${text}" is not a host name, such as tools.example.com, with no scheme, port or *`;
  },
  origin(text) {
    if (/^[a-z][a-z\d+.-]*:\/\/[\w.:[\]-]+\/?$/i.test(text) && URL.canParse(text)) return undefined;
    return `"${text}" is not an origin, such as https://app.example.com, with no path or *`;
  },
  "semver-range"(text) {
    if (semver.validRange(text) !== null) return undefined;
    return `"${text}" is not a range of versions, such as "^1.2" or ">=0.1 <2"`;
  },
  permission(text) {
    if (isPermission(text)) return undefined;
    const hint = text.startsWith("tools.call:")
      ? "; a pattern of tools looks like tools.call:wallet.*"
      : didYouMean(text, PERMISSION_NAMES) || `; there are ${PERMISSION_NAMES.join(", ")}`;
    return `"${text}" is not a permission${hint}`;
  },
  "tool-id"(text) {
    return /^[\w-]+\.[\w.-]+$/.test(text)
      ? undefined
      : `"${text}" is not a tool's id, such as wallet.balance`;
  },
  // Every name that is made from an id has "__" or a dot, so an alias can never take another tool's.
  alias(text) {
    if (/^[\w-]{1,64}$/.test(text) && !text.includes("__")) return undefined;
    return `"${text}" is not a valid alias: use 1 to 64 of A-Z, a-z, 0-9, _ and -, with no "__"`;
  },
  "principal-pattern"(text) {
    const name = /^(?:client|plugin|trigger):(.*)$/.exec(text)?.[1];
    if (name === "*" || NAME_PATTERN.test(name ?? "")) return undefined;
    return `"${text}" is not client:NAME, plugin:NAME or trigger:NAME, or one of those with * for the name`;
  },
  name(text) {
    return NAME_PATTERN.test(text) ? undefined : `"${text}" is not a valid name: use ${NAME_RULE}`;
  },
};

/** The bytes in a text such as "512MiB"; NaN if it is no size. */
function sizeBytes(text: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?([mg]i?b)$/i.exec(text) ?? [];
  return Math.round(Number(number) * (UNITS[unit.toLowerCase()] ?? Number.NaN));
}

/** Infinity for "none". */
export function memoryLimitBytes(text: string): number {
  return text.toLowerCase() === "none" ? Number.POSITIVE_INFINITY : sizeBytes(text);
}

function memoryLimitFault(text: string): string | undefined {
  const bytes = memoryLimitBytes(text);
  if (Number.isNaN(bytes)) return `"${text}" is not a size in MiB, GiB, MB or GB, such as 512MiB, or none`;
  return bytes >= MIB ? undefined : `${text} must be at least 1MiB; for no limit, write none`;
}

export function formatMiB(bytes: number): string {
  return `${Math.ceil(bytes / MIB).toLocaleString("en")} MiB`;
}
