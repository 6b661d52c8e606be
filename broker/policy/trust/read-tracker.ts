import type { Knex } from "knex";
import type { Limits } from "../../base/config/limits.js";
import { SOURCE_PATTERN } from "../../base/names.js";
import { within } from "../../base/waiting.js";
import { Mirror } from "../../store/mirror.js";
import { chunks } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { BUILTIN_PLUGIN } from "../access/builtin-needs.js";
import { type Caller, chainOf } from "../access/caller.js";
import { OPERATOR } from "../access/principal.js";
import { MAX_READ_ITEMS, ReadSet, type Reads, readsOf } from "../access/read-set.js";

const TABLE = "recent_reads";
/** A read is stored as if it came this share of the window later, so that those until then need no write. */
const STORED_AHEAD = 0.1;
/** How long a read waits until other brokers can know of it. */
const MAX_WAIT_MS = 500;
const RETRY_MS = 1000;

interface Row {
  readonly principal: string;
  readonly source: string;
  readonly read_at: number;
}

/** What one principal has lately been given outside any call. */
interface Window {
  readonly reads: ReadSet;
  /** For each source, the time until which the table covers further reads from it. */
  readonly storedUntil: Map<string, number>;
  storing: Promise<unknown> | undefined;
}

/** Follows what each caller has been given, so that a write can record it. */
export class ReadTracker {
  readonly #store: Store;
  readonly #limits: Limits;
  readonly #mirror: Mirror;
  readonly #windows = new Map<string, Window>();
  /** The principals whose rows the next load reads. The first load reads all. */
  #wanted: Set<string> | undefined;
  #sweptAtMs = 0;

  private constructor(store: Store, limits: Limits) {
    this.#store = store;
    this.#limits = limits;
    this.#mirror = new Mirror(store, TABLE, () => this.#load());
  }

  static async open(store: Store, limits: Limits): Promise<ReadTracker> {
    const tracker = new ReadTracker(store, limits);
    await tracker.#mirror.reload();
    return tracker;
  }

  /** Await it before answering, since the reader's next request may go to another broker. */
  async note(caller: Caller, reads: Reads | undefined): Promise<void> {
    if (!reads || reads.sources.length + reads.items.length === 0) return;
    caller.reads?.add(reads);
    const reader = readerOf(caller);
    if (!hasWindow(reader)) return;
    const now = Date.now();
    const window = this.#windowOf(reader);
    window.reads.add(reads, now);
    const due = [...new Set(reads.sources)].filter(
      (source) => source !== reader && source !== OPERATOR.id && isDue(window, source, now),
    );
    if (due.length > 0) this.#save(reader, window, due, now);
    if (this.#store.notices.isShared) await window.storing;
  }

  /** A tool's output comes from its plugin. The built-in tools and workflows only pass on that of others. */
  noteCall(caller: Caller, toolId: string, source: string): void {
    const reader = readerOf(caller);
    const isKept = hasWindow(reader);
    if (!(isKept || caller.reads) || !isSource(source)) return;
    const now = Date.now();
    caller.reads?.addCall(toolId, source, now);
    if (!isKept) return;
    const window = this.#windowOf(reader);
    window.reads.addCall(toolId, source, now);
    if (isDue(window, source, now)) this.#save(reader, window, [source], now);
  }

  /** All that the caller's request may rest on: its callers, what its call has read, and the windows of both ends. */
  async givenTo(caller: Caller, maxItems: number): Promise<Reads | undefined> {
    const principals = [...new Set([caller.senderId, readerOf(caller)])].filter(hasWindow);
    if (principals.length > 0 && this.#store.notices.isShared) {
      for (const id of principals) this.#wanted?.add(id);
      await this.#mirror.catchUp();
    }
    const given = new ReadSet();
    const sinceMs = Date.now() - this.#limits.lineageWindowMs;
    for (const id of principals) given.add(this.#windows.get(id)?.reads.snapshot(MAX_READ_ITEMS, sinceMs));
    given.add(caller.reads?.snapshot(MAX_READ_ITEMS));
    const callers = chainOf(caller).filter(isSource);
    given.add(
      readsOf(
        "caller",
        callers.map((id) => ({ id, source: id })),
      ),
    );
    const reads = given.snapshot(maxItems);
    // The built-in templates come from "system", which cannot be distrusted, and which an import would refuse.
    return reads && { ...reads, sources: reads.sources.filter((source) => SOURCE_PATTERN.test(source)) };
  }

  #windowOf(principal: string): Window {
    let window = this.#windows.get(principal);
    if (!window) {
      window = { reads: new ReadSet(), storedUntil: new Map(), storing: undefined };
      this.#windows.set(principal, window);
    }
    return window;
  }

  /** A read never fails for this. If the write does, a later read from the same source tries again. */
  #save(principal: string, window: Window, sources: readonly string[], now: number): void {
    const { lineageWindowMs } = this.#limits;
    const untilMs = Math.ceil(now + lineageWindowMs * STORED_AHEAD);
    const cover = (ms: number): void => {
      for (const source of sources) window.storedUntil.set(source, ms);
    };
    cover(untilMs);
    const rows = sources.map((source) => ({ principal, source, read_at: untilMs }));
    const saved = this.#store.writeBatched(saveRows, rows).catch(() => cover(Date.now() + RETRY_MS));
    if (this.#store.notices.isShared) window.storing = within(MAX_WAIT_MS, saved);
    if (now - this.#sweptAtMs > lineageWindowMs) this.#sweep(now);
  }

  #sweep(now: number): void {
    const sinceMs = Math.floor(now - this.#limits.lineageWindowMs);
    this.#sweptAtMs = now;
    for (const [id, { reads }] of this.#windows) if (!reads.snapshot(1, sinceMs)) this.#windows.delete(id);
    // Rows that have expired are never read, so a failure only leaves them to the next sweep.
    this.#store.write((db) => db(TABLE).where("read_at", "<", sinceMs).delete()).catch(() => {});
  }

  async #load(): Promise<void> {
    const wanted = this.#wanted && [...this.#wanted];
    this.#wanted = new Set();
    if (wanted?.length === 0) return;
    const sinceMs = Math.floor(Date.now() - this.#limits.lineageWindowMs);
    const rows: Row[] = await this.#store.read((db) => {
      const recent = db(TABLE).where("read_at", ">=", sinceMs);
      return wanted ? recent.whereIn("principal", wanted) : recent;
    });
    for (const { principal, source, read_at } of rows) {
      const { reads, storedUntil } = this.#windowOf(principal);
      // Another broker, or this one before its restart, knows which items they were.
      const isPartial = !reads.hasSource(source, sinceMs);
      if (storedUntil.get(source) !== read_at)
        reads.add({ sources: [source], items: [], isPartial }, read_at);
    }
  }
}

function readerOf({ reads, principal }: Caller): string | undefined {
  return reads ? reads.reader : principal.id;
}

function isSource(id: string): boolean {
  return id !== OPERATOR.id && id !== BUILTIN_PLUGIN;
}

/** The operator reviews what it reads, and confirms by writing. A trigger keeps nothing from one run to the next. */
function hasWindow(id: string | undefined): id is string {
  return id !== undefined && isSource(id) && !id.startsWith("trigger:");
}

function isDue({ storedUntil }: Window, source: string, now: number): boolean {
  return now > (storedUntil.get(source) ?? 0);
}

async function saveRows(db: Knex, batches: Row[][]): Promise<undefined[]> {
  const latest = new Map(batches.flat().map((row) => [`${row.principal} ${row.source}`, row]));
  for (const rows of chunks([...latest.values()]))
    await db(TABLE).insert(rows).onConflict(["principal", "source"]).merge();
  return batches.map(() => undefined);
}
