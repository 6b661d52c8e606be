import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import type { Logger } from "pino";
import { type DiskUsage, DiskUsageSchema } from "#gen/admin";
import type { Home } from "../../base/home/home.js";
import { within } from "../../base/waiting.js";
import type { Store } from "../../store/store.js";

/** How long a request waits for a new measurement before it takes the last one. */
const MAX_WAIT_MS = 500;
/** After a measurement that took longer than that, the next is put off for this many times as long. */
const REST_FACTOR = 20;
const BLOCK_BYTES = 512;

/** The kinds of things by the names of their tables. The first match counts. */
const KINDS: Readonly<Record<string, RegExp>> = {
  relationship_history: /^memory_changes$/,
  memories:
    /^(memories|memory_counts|relationship_parts|corrections|lineage_sources|read_sets|recent_reads)$/,
  trust: /^assessments$/,
  graph: /^graph_/,
  documents: /^document/,
  vectors: /^(search_vectors|vector_spaces)$/,
  keyword_index: /^(search|terms)_/,
  operations: /^(operation|workflow_)/,
  audit: /^audit_/,
  events: /^(events|trigger)/,
  calls: /^call_/,
};

/** Measures what takes the room, when asked. That reads the whole database and home, so it is done aside. */
export class DiskMeter {
  readonly #store: Store;
  readonly #home: Home;
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  #last: DiskUsage | undefined;
  #running: Promise<void> | undefined;
  #restUntilMs = 0;

  constructor(store: Store, home: Home, log: Logger) {
    this.#store = store;
    this.#home = home;
    this.#log = log;
  }

  async read(): Promise<DiskUsage | undefined> {
    if (performance.now() >= this.#restUntilMs) this.#running ??= this.#refresh();
    if (this.#running) await within(MAX_WAIT_MS, this.#running);
    return this.#last;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  async #refresh(): Promise<void> {
    const { signal } = this.#stopping;
    const startedAtMs = performance.now();
    try {
      this.#last = await this.#measure(signal);
    } catch (err) {
      if (!signal.aborted) this.#log.warn({ err }, "disk_not_measured");
    }
    const tookMs = performance.now() - startedAtMs;
    if (tookMs > MAX_WAIT_MS) this.#restUntilMs = performance.now() + tookMs * REST_FACTOR;
    this.#running = undefined;
  }

  async #measure(signal: AbortSignal): Promise<DiskUsage> {
    const measuredAt = timestampNow();
    const { bytes, freeBytes, tables } = await this.#store.measure(signal);
    const usage = create(DiskUsageSchema, {
      measuredAt,
      databaseBytes: BigInt(bytes),
      databaseFreeBytes: freeBytes === undefined ? undefined : BigInt(freeBytes),
    });
    for (const table of tables) {
      const kind = Object.keys(KINDS).find((name) => KINDS[name]?.test(table.name)) ?? "other";
      usage.database[kind] = (usage.database[kind] ?? 0n) + BigInt(table.bytes);
    }
    const { logsDir, pluginsDir, dataDir, envsDir, cacheDir } = this.#home;
    const folders = { logs: logsDir, plugins: pluginsDir, data: dataDir, envs: envsDir, cache: cacheDir };
    const counted = new Set<string>();
    for (const [name, folder] of Object.entries(folders)) {
      usage.home[name] = BigInt(await folderBytes(folder, counted, signal));
    }
    return usage;
  }
}

/**
 * Counts as `du` does: it follows no link, and a file with several names counts once. One file is asked about
 * at a time, since SQLite needs the same few threads. What vanishes or cannot be read counts for nothing.
 */
async function folderBytes(folder: string, counted: Set<string>, signal: AbortSignal): Promise<number> {
  let bytes = 0;
  for (const name of await readdir(folder).catch(() => [])) {
    signal.throwIfAborted();
    const path = join(folder, name);
    const stats = await lstat(path).catch(() => undefined);
    if (!stats || counted.has(`${stats.dev} ${stats.ino}`)) continue;
    bytes += stats.blocks * BLOCK_BYTES;
    if (stats.isDirectory()) bytes += await folderBytes(path, counted, signal);
    else if (stats.nlink > 1) counted.add(`${stats.dev} ${stats.ino}`);
  }
  return bytes;
}
