import type { Knex } from "knex";
import type { Logger } from "pino";
import type { TenonError } from "#sdk/errors";
import type { Config } from "../../base/config/config.js";
import type { Json } from "../../base/json/binary.js";
import { Listeners } from "../../base/listeners.js";
import { matchesPatterns } from "../../base/names.js";
import { clipped, outcomeOf, parseTraceparent, reasonOf } from "../../base/tracing.js";
import { Sequence } from "../../base/waiting.js";
import { type Caller, chainOf } from "../../policy/access/caller.js";
import { chunks } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import type { CallMonitor, Entrance, MonitoredCall, RefusedCall } from "../call-monitor.js";
import { nextCallNumber, type OpenCall } from "../open-call.js";
import type { Tool, ToolProvider } from "../tool.js";
import { Batch, OTHER_TOOLS } from "./batch.js";
import { Block, type Details, type Likeness, type Row, TABLE } from "./blocks.js";
import { trimHistory } from "./retention.js";
import { RunningTotals } from "./stats.js";

interface HistoryDeps {
  readonly store: Store;
  readonly config: Pick<Config, "history">;
  readonly log: Logger;
  /** The plugin that has that id as a principal, if one has. */
  pluginOf(principalId: string): ToolProvider | undefined;
}

const WRITE_DELAY_MS = 500;
const TRIM_INTERVAL_MS = 3_600_000;
/** Trimming waits until this share of the limit has been written. */
const TRIM_SLACK = 0.02;
/** Past this, while the database is away or behind, ordinary calls go unrecorded. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;
const ROWS_PER_WRITE = 250;
const MAX_ERROR_LENGTH = 1000;
const MAX_PAYLOAD_LENGTH = 16 * 1024;

/** Records each call, off its path. */
export class History implements CallMonitor {
  readonly store: Store;
  /** Tells of each write by this broker. */
  readonly writes = new Listeners();
  readonly #deps: HistoryDeps;
  readonly #flushes = new Sequence();
  readonly #trims = new Sequence();
  readonly #begun = new Set<OpenCall>();
  readonly #totals = new RunningTotals();
  readonly #trimTimer = setInterval(() => this.#trim(), TRIM_INTERVAL_MS).unref();
  #batch = new Batch();
  #unwritten: Row[] = [];
  #timer: NodeJS.Timeout | undefined;
  #dropped = 0;
  #bytesSinceTrim = 0;
  /** From `performance.now()` to the epoch, which spares each call a second look at a clock. */
  #originMs = Date.now() - performance.now();

  constructor(deps: HistoryDeps) {
    this.#deps = deps;
    this.store = deps.store;
    this.#trim();
  }

  get isEnabled(): boolean {
    return this.#deps.config.history.isEnabled;
  }

  /** Resolves once it is on disk that the call begins. That row gives way to the call's own when it ends. */
  async recordStart(monitored: MonitoredCall): Promise<void> {
    const { call, tool, entry } = monitored;
    this.#begun.add(call);
    const row = this.#keptRow(
      likenessOf(call.caller, tool.id, "unfinished", undefined, entry),
      monitored,
      this.#detailsOf(call, tool, entry),
    );
    await this.store.writeBatched(save, row, {
      owner: call.caller.principal.id,
      lane: "begins work",
      bytes: row.bytes,
    });
  }

  /** For an approved run of a workflow that is no call. Its operation has how it ends. */
  async recordRun({ toolId, tool, caller, operationId, entry }: RefusedCall): Promise<void> {
    const details = this.#detailsOf({ caller, operationId, traceparent: caller.traceparent }, tool, entry);
    const row = this.#keptRow(
      likenessOf(caller, toolId, "ok", undefined, entry),
      { call: { number: nextCallNumber() }, startedAt: performance.now() },
      details,
    );
    await this.store.writeBatched(save, row);
    this.#writeSoon();
  }

  ended(monitored: MonitoredCall, error: TenonError | undefined, output?: Json): void {
    const { call, tool, entry, startedAt } = monitored;
    const likeness = likenessOf(call.caller, tool.id, outcomeOf(error), error, entry);
    const details = this.#detailsOf(call, tool, entry, error, output);
    if (this.#begun.size > 0 && this.#begun.delete(call)) {
      this.#unwritten.push(this.#keptRow(likeness, monitored, details));
      this.#writeSoon();
    } else this.#add(likeness, call.number, startedAt, details);
  }

  refused({ toolId, tool, caller, operationId, entry }: RefusedCall, error: TenonError): void {
    const name = tool?.id ?? (this.#batch.isCrowded ? OTHER_TOOLS : clipped(toolId));
    const details = this.#detailsOf(
      { caller, operationId, traceparent: caller.traceparent },
      tool,
      entry,
      error,
    );
    this.#add(likenessOf(caller, name, "refused", error, entry), nextCallNumber(), undefined, details);
  }

  /** Settles once the calls that have ended are written, or could not be. */
  flush(): Promise<void> {
    return this.#flushes.run(async () => {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      try {
        await this.#write();
        if (this.#batch.bytes > 0) this.#unwritten.push(...this.#takeBatch());
        await this.#write();
        await this.#totals.save(this.store);
      } catch (err) {
        this.#deps.log.debug({ err }, "history_not_written");
        this.#writeSoon();
      }
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#trimTimer);
    await this.flush();
    clearTimeout(this.#timer);
    await this.#trims.run(async () => {});
  }

  #add(
    likeness: Likeness,
    number: number,
    startedAt: number | undefined,
    details: Details | undefined,
  ): void {
    if (!this.isEnabled) return;
    this.#writeSoon();
    const now = performance.now();
    const atUs = this.#inUs(now);
    const durationUs = Math.round((now - (startedAt ?? now)) * 1000);
    this.#totals.add(atUs, likeness.outcome, durationUs);
    if (this.#batch.bytes > MAX_UNWRITTEN_BYTES) this.#dropped++;
    else this.#batch.add(likeness, number, atUs, durationUs, details);
  }

  #keptRow(
    likeness: Likeness,
    { call, startedAt }: { call: { number: number }; startedAt: number },
    details: Details | undefined,
  ): Row {
    this.#followClock();
    const now = performance.now();
    const block = new Block(likeness, call.number, this.#inUs(now));
    const durationUs = Math.round((now - startedAt) * 1000);
    block.add(call.number, this.#inUs(now), durationUs, details);
    if (this.isEnabled && likeness.outcome !== "unfinished")
      this.#totals.add(this.#inUs(now), likeness.outcome, durationUs);
    return block.toRow(true);
  }

  #inUs(now: number): number {
    return Math.round((this.#originMs + now) * 1000);
  }

  /** It follows a clock that was set, but not its jitter, which would change the order of calls. */
  #followClock(): void {
    const originMs = Date.now() - performance.now();
    if (Math.abs(originMs - this.#originMs) > 50) this.#originMs = originMs;
  }

  #writeSoon(): void {
    if (this.#timer) return;
    this.#followClock();
    this.#timer = setTimeout(() => void this.flush(), WRITE_DELAY_MS).unref();
  }

  #takeBatch(): Row[] {
    const rows = this.#batch.toRows();
    this.#batch = new Batch();
    if (this.#dropped > 0) this.#deps.log.warn({ calls: this.#dropped }, "history_dropped");
    this.#dropped = 0;
    return rows;
  }

  async #write(): Promise<void> {
    for (const rows of chunks([...this.#unwritten], ROWS_PER_WRITE)) {
      await this.store.write((db) => save(db, rows));
      this.#unwritten.splice(0, rows.length);
      this.#bytesSinceTrim += rows.reduce((sum, { bytes }) => sum + bytes, 0);
      this.writes.emit();
    }
    if (this.#bytesSinceTrim > this.#deps.config.history.maxBytes * TRIM_SLACK && !this.#trims.isBusy)
      this.#trim();
  }

  #trim(): void {
    const { store, config, log } = this.#deps;
    this.#bytesSinceTrim = 0;
    this.#trims
      .run(() => trimHistory(store, config.history))
      .catch((err: unknown) => log.debug({ err }, "history_not_trimmed"));
  }

  #detailsOf(
    {
      caller,
      operationId,
      traceparent,
      memoryIds,
      stackId,
    }: Pick<OpenCall, "caller" | "operationId" | "traceparent"> & Pick<Details, "memoryIds" | "stackId">,
    tool: Tool | undefined,
    entry: Entrance | undefined,
    error?: TenonError,
    output?: Json,
  ): Details | undefined {
    const { payloads } = this.#deps.config.history;
    const keepsPayloads = payloads.length > 0 && tool && matchesPatterns(payloads, tool.id);
    if (!(error || operationId || traceparent || memoryIds || entry?.approval || keepsPayloads))
      return undefined;
    const shown = (text: string | undefined, maxLength: number): string | undefined => {
      const start = text?.slice(0, maxLength);
      const plugins = new Set([tool?.provider, this.#deps.pluginOf(caller.senderId)]);
      return (
        start &&
        [...plugins].reduce((masked, plugin) => plugin?.redact?.(masked, start !== text) ?? masked, start)
      );
    };
    // A violation may quote a piece of a workflow's secret, which masking would miss.
    const mayQuoteSecret = entry?.hasSecrets && error?.reason === "INVALID_INPUT";
    return {
      ...{ operationId, memoryIds, approvalId: entry?.approval?.id, decidedBy: entry?.approval?.decidedBy },
      traceId: parseTraceparent(traceparent)?.traceId,
      error: mayQuoteSecret ? undefined : shown(error?.message, MAX_ERROR_LENGTH),
      ...(keepsPayloads && {
        stackId,
        input: shown(entry?.shownInput, MAX_PAYLOAD_LENGTH),
        output: shown(output?.toString(), MAX_PAYLOAD_LENGTH),
      }),
    };
  }
}

function likenessOf(
  caller: Caller,
  tool: string,
  outcome: string,
  error: TenonError | undefined,
  entry: Entrance | undefined,
): Likeness {
  const { principal, callId } = caller;
  const reason = error ? reasonOf(error) : "";
  return {
    caller: principal.id,
    tool,
    outcome,
    parentId: callId,
    tokenId: principal.token?.id,
    chain: chainOf(caller),
    reason,
    rule: entry?.verdict?.rule,
  };
}

/** A kept call's row replaces any that it had. */
async function save(db: Knex, rows: Row[]): Promise<undefined[]> {
  for (const some of chunks(rows, ROWS_PER_WRITE)) {
    const kept = some.filter(({ is_kept }) => is_kept);
    const numbers = kept.map(({ max_number }) => max_number);
    if (kept[0])
      await db(TABLE)
        .where({ series: kept[0].series, outcome: "unfinished" })
        .whereIn("max_number", numbers)
        .delete();
    await db(TABLE).insert(some);
  }
  return rows.map(() => undefined);
}
