import { Code, TenonError } from "#sdk/errors";
import type { Audit } from "./audit.js";
import { type Entry, newRow, type Row } from "./table.js";

export const CALL_TOOL = "CallTool";
/** Stands for what refusals that share a record do not have in common. */
const VARIOUS = "*";
const WINDOW_MS = 60_000;
const SAVE_DELAY_MS = 1000;
/** In one window. Past it refusals are told apart by principal and reason, and past twice that by reason. */
const MAX_DISTINCT = 100;

export interface Refused {
  /** Absent when the request had no good token. */
  readonly caller?:
    | { principal: { id: string; token?: { id: string } | undefined }; senderId: string }
    | undefined;
  readonly action: string;
  /** The host that it came from over TCP. */
  readonly peer?: string | undefined;
  readonly tool?: string | undefined;
  readonly stack?: string | undefined;
  readonly rule?: number | undefined;
}

interface RefusalsDeps {
  readonly audit: Pick<Audit, "save">;
  isTool(id: string): boolean;
  isStack(id: string): boolean;
}

/** Counts refusals in memory and saves the counts once a second, so that a flood costs next to nothing. */
export class Refusals {
  readonly #deps: RefusalsDeps;
  readonly #window = new Map<string, Row>();
  readonly #unsaved = new Set<Row>();
  /** A refused call's error goes on to fail an RPC or an operation, which is no second refusal. */
  readonly #counted = new WeakSet<TenonError>();
  #windowEnd = 0;
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> = Promise.resolve();

  constructor(deps: RefusalsDeps) {
    this.#deps = deps;
  }

  /** Takes any error, and keeps only those that are refusals. */
  notice(error: unknown, refused: Refused): void {
    if (!isRefusal(error) || this.#counted.has(error)) return;
    if (refused.action === CALL_TOOL) this.#counted.add(error);
    this.add(error.reason, refused);
  }

  add(outcome: string, { caller, action, peer, tool, stack, rule }: Refused): void {
    const principal = caller?.principal.id ?? "";
    const now = Date.now();
    // While the database lags the window stays open, so that unsaved rows cannot pile up.
    if (now >= this.#windowEnd && this.#unsaved.size < MAX_DISTINCT) {
      this.#window.clear();
      this.#windowEnd = now + WINDOW_MS;
    }
    // A name that stands for nothing is only the caller's own text, which could be a secret.
    const details = {
      token: caller?.principal.token?.id,
      via: caller?.senderId === principal ? undefined : caller?.senderId,
      peer,
      tool: tool && this.#deps.isTool(tool) ? tool : undefined,
      stack: stack && this.#deps.isStack(stack) ? stack : undefined,
      rule: rule?.toString(),
    };
    const exact: Entry = { kind: "refusal", principal, action, outcome, details };
    if (this.#count(exact, MAX_DISTINCT, now)) return;
    const coarse = { ...exact, action: VARIOUS, details: {} };
    if (this.#count(coarse, MAX_DISTINCT * 2, now)) return;
    this.#count({ ...coarse, principal: VARIOUS }, Infinity, now);
  }

  /** Settles once all that was counted so far is saved. */
  flush(): Promise<void> {
    this.#saving = this.#saving.then(async () => {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      const rows = Array.from(this.#unsaved, (row) => ({ ...row }));
      this.#unsaved.clear();
      if (rows.length > 0) await this.#deps.audit.save(rows);
    });
    return this.#saving;
  }

  /** Gives false if the refusal would need a new record, and the window has `room` records already. */
  #count(entry: Entry, room: number, now: number): boolean {
    const key = [entry.principal, entry.action, entry.outcome, ...Object.values(entry.details)].join("\n");
    let row = this.#window.get(key);
    if (row) {
      row.count++;
      row.last_at = now;
    } else {
      if (this.#window.size >= room) return false;
      row = newRow(entry);
      this.#window.set(key, row);
    }
    this.#unsaved.add(row);
    this.#timer ??= setTimeout(() => void this.flush(), SAVE_DELAY_MS).unref();
    return true;
  }
}

/** Not a tool's own failure, whatever its code, nor work that was cut short because its token ended. */
function isRefusal(error: unknown): error is TenonError {
  if (!(error instanceof TenonError) || error.reason === "TOOL_FAILED") return false;
  if (error.code === Code.Unauthenticated) return !error.mayHaveRun;
  return error.code === Code.PermissionDenied || error.reason === "RATE_LIMITED";
}
