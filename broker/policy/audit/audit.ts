import type { Logger } from "pino";
import type { AuditRecord, ListAuditRecordsRequest } from "#gen/audit";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError } from "../../base/errors.js";
import { sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker, PAGE_TOKEN } from "../../base/schemas/fields.js";
import { DAY_MS } from "../../base/time.js";
import { within } from "../../base/waiting.js";
import type { Store } from "../../store/store.js";
import {
  type Details,
  deleteLots,
  detailsColumn,
  type Entry,
  KINDS,
  newRow,
  RECORD_BYTES,
  type Row,
  readRows,
  saveRows,
  surplus,
  toRecord,
} from "./table.js";

export const OK = "OK";
const UNFINISHED = "UNFINISHED";
/** A database that is busy must not keep the operator from stopping a plugin. The record follows. */
const MAX_WAIT_MS = 1000;
const TRIM_INTERVAL_MS = 3_600_000;
/** Trimming waits until this share of the limit has been written. */
const TRIM_SLACK = 0.01;

const checkList = fieldChecker<ListAuditRecordsRequest>({
  pageToken: PAGE_TOKEN,
  principal: { pattern: "^[\\w:-]{0,80}$", message: "is not a principal's id" },
});

/** The durable record of who did what. Callers give it names and ids, and never a value. */
export class Audit {
  readonly #store: Store;
  readonly #limits: Limits;
  readonly #log: Logger;
  readonly #timer = setInterval(() => void this.#trim(), TRIM_INTERVAL_MS).unref();
  /** As a share of the limit that it comes nearest to. */
  #savedSinceTrim = 0;

  private constructor(store: Store, limits: Limits, log: Logger) {
    this.#store = store;
    this.#limits = limits;
    this.#log = log;
  }

  static async open(store: Store, limits: Limits, log: Logger): Promise<Audit> {
    const audit = new Audit(store, limits, log);
    await audit.#trim();
    return audit;
  }

  async record(entry: Entry): Promise<void> {
    await within(MAX_WAIT_MS, this.save([newRow(entry)]));
  }

  /**
   * Records an act before it begins, so that a crash cannot hide it, and then how it ended.
   * The act may `learn` details on its way, such as the id of what it made.
   */
  async act<Result>(
    entry: Omit<Entry, "kind" | "outcome">,
    act: (learn: (details: Details) => void) => Promise<Result>,
  ): Promise<Result> {
    const row = newRow({ ...entry, kind: "admin", outcome: UNFINISHED });
    const details = { ...entry.details };
    let outcome = OK;
    await within(MAX_WAIT_MS, this.save([row]));
    try {
      return await act((more) => Object.assign(details, more));
    } catch (error) {
      outcome = asBrokerError(error).reason || "FAILED";
      throw error;
    } finally {
      await within(MAX_WAIT_MS, this.save([{ ...row, outcome, details: detailsColumn(details) }]));
    }
  }

  /** It never fails: what the database does not take goes to the daemon's log. */
  async save(rows: readonly Row[]): Promise<void> {
    try {
      await this.#store.write((db) => saveRows(db, rows));
    } catch (err) {
      this.#log.error({ err, records: rows }, "audit_not_recorded");
      return;
    }
    const { maxAuditRecords, maxAuditBytes } = this.#limits;
    const bytes = rows.reduce((sum, { details }) => sum + Buffer.byteLength(details) + RECORD_BYTES, 0);
    this.#savedSinceTrim += Math.max(rows.length / maxAuditRecords, bytes / maxAuditBytes);
    if (this.#savedSinceTrim >= TRIM_SLACK) await this.#trim();
  }

  async list(request: ListAuditRecordsRequest): Promise<{ records: AuditRecord[]; nextPageToken: string }> {
    const known: number[] = Object.values(KINDS);
    checkList(request, {
      kinds: request.kinds.some((kind) => !known.includes(kind)) && "has an unknown kind",
    });
    const size = sizeOfPage(request.pageSize);
    const rows = await this.#store.read((db) => readRows(db, request, size + 1));
    const { page, continueAfter } = takePage(
      rows,
      size,
      ({ details }) => Buffer.byteLength(details) + RECORD_BYTES,
    );
    return { records: page.map(toRecord), nextPageToken: continueAfter?.id ?? "" };
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #trim(): Promise<void> {
    const { maxAuditDays, maxAuditRecords, maxAuditBytes } = this.#limits;
    const retention = {
      oldestMs: Date.now() - maxAuditDays * DAY_MS,
      mostOfKind: maxAuditRecords,
      maxBytesOfKind: maxAuditBytes,
    };
    this.#savedSinceTrim = 0;
    try {
      const lots = await this.#store.read((db) => surplus(db, retention));
      if (lots.length > 0) await this.#store.write((db) => deleteLots(db, lots));
    } catch (err) {
      this.#log.warn({ err }, "audit_not_trimmed");
    }
  }
}
