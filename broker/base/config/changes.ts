// How one reading of config.yaml differs from another.
import { isDeepStrictEqual } from "node:util";
import { isObject, valueAt } from "../json/values.js";
import type { ConfigFile } from "./config-schema.js";

/** Each key is a path with dots, such as "limits.call_timeout" or "plugins.shelf.config". */
export interface Changes {
  readonly needReload: string[];
  readonly needRestart: string[];
}

/** What sockets, pools and files are opened with. */
const RESTART_KEYS = [
  "database",
  "listen",
  "http.listen",
  "mcp.listen",
  "metrics",
  "tracing",
  "plugin_dirs",
  "python",
  "llm.concurrency",
  "limits.max_payload_bytes",
  "limits.max_in_flight_bytes",
  "limits.max_workers",
  "limits.max_worker_heap_bytes",
  "limits.max_running_operations",
  "limits.max_log_file_bytes",
];

/** How many levels of a section are told apart. */
const LEVELS: Readonly<Record<string, number>> = {
  limits: 2,
  history: 2,
  llm: 2,
  mcp: 2,
  http: 2,
  plugins: 3,
};

export function changesBetween(before: ConfigFile, after: ConfigFile): Changes {
  const keys = differences(before, after, []);
  // A listener can change its certificate, but not whether it has one or asks for one.
  const kindOfTls = ({ tls }: ConfigFile): unknown =>
    typeof tls === "object" ? Boolean(tls.client_ca) : tls;
  const needsRestart = (key: string): boolean =>
    key === "tls" ? kindOfTls(before) !== kindOfTls(after) : RESTART_KEYS.includes(key);
  return { needReload: keys.filter((key) => !needsRestart(key)), needRestart: keys.filter(needsRestart) };
}

function differences(before: unknown, after: unknown, path: readonly string[]): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (path.length >= (LEVELS[path[0] ?? ""] ?? 1)) return [path.join(".")];
  const keys = new Set([before, after].flatMap((section) => Object.keys(section ?? {})));
  return [...keys]
    .sort()
    .flatMap((key) => differences(valueAt(before, [key]), valueAt(after, [key]), [...path, key]));
}

/** A copy of `file` that has at the path what `from` has there, or nothing. */
export function withKeyOf(from: ConfigFile, path: readonly string[], file: ConfigFile): ConfigFile {
  const value = valueAt(from, path);
  const replaced = (section: unknown, [key = "", ...rest]: readonly string[]): object => {
    const { [key]: old, ...others } = isObject(section) ? section : {};
    if (value === undefined && (rest.length === 0 || old === undefined)) return others;
    return { ...others, [key]: rest.length === 0 ? value : replaced(old, rest) };
  };
  return replaced(file, path);
}
