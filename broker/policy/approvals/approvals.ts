import { hash } from "node:crypto";
import { toJsonString } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import type { Logger } from "pino";
import { v7 as timeOrderedId } from "uuid";
import type { Approval } from "#gen/approvals";
import { ToolDefinitionSchema } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import type { PageRequest } from "../../base/paging.js";
import { deferred, unlessAborted, within } from "../../base/waiting.js";
import { fromColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { type Caller, chainOf, originOf } from "../access/caller.js";
import { type Audit, OK } from "../audit/audit.js";
import type { RuledTool, Verdict } from "../rules/rules.js";
import { decidePending, getPending, listPending } from "./desk.js";
import { decide, insert, type Request, type Row, remove, requestOf, rows, TABLE } from "./table.js";

interface ApprovalsDeps {
  readonly store: Store;
  readonly audit: Audit;
  readonly limits: Limits;
  readonly log: Logger;
}

interface Question {
  readonly caller: Caller;
  readonly tool: RuledTool;
  readonly stackId: string | undefined;
  readonly inputJson: string;
  readonly verdict: Verdict | undefined;
}

export interface Settled {
  readonly id: string;
  /** Empty if the time was up. */
  readonly decidedBy: string;
  /** Absent if it was approved. */
  readonly denial: TenonError | undefined;
}

const SWEEP_INTERVAL_MS = 1000;
const ROWS_PER_SWEEP = 500;
/** A direct caller withdraws its request at its deadline. This much later, its broker is taken to have died. */
const GRACE_MS = 5000;

/** Holds calls until a person has decided. The table is the truth, so any broker can take the decision. */
export class Approvals {
  readonly #deps: ApprovalsDeps;
  readonly #waiters = new Map<string, (row: Row) => void>();
  readonly #startedAtMs = Date.now();
  #change = deferred<void>();
  #isStopped = false;
  #sweeping: Promise<void> | undefined;

  constructor(deps: ApprovalsDeps) {
    this.#deps = deps;
    deps.store.notices.listen(TABLE, () => this.#change.resolve());
  }

  /** For a caller that stays on its connection. If it leaves, the request is withdrawn. */
  async wait(
    question: Question,
    { signal, deadline, tell }: { signal: AbortSignal; deadline: number; tell(message: string): void },
  ): Promise<Settled> {
    const row = this.#newRow(question, null, deadline + GRACE_MS);
    const decided = deferred<Row>();
    this.#waiters.set(row.id, decided.resolve);
    try {
      await this.#write((db) => insert(db, row), question);
      if (!signal.aborted) tell(waitingFor(row));
      return settledBy(await unlessAborted(signal, decided.promise));
    } finally {
      this.#waiters.delete(row.id);
      this.#write(async (db) => {
        for (const now of await rows(db).where({ id: row.id })) await remove(db, now);
      }).catch((err: unknown) => this.#deps.log.debug({ err }, "approval_left_to_expire"));
    }
  }

  /**
   * For an attempt of an operation. It uses up the decision, so that another attempt has to ask again. Until there
   * is one it throws APPROVAL_PENDING. It gives nothing if no rule asks any more.
   */
  async take(question: Question, operationId: string): Promise<Settled | undefined> {
    const fresh = this.#newRow(question, operationId, Infinity);
    const row = await this.#write(async (db) => {
      const [old] = await rows(db).where({ operation_id: operationId });
      const isAsked = question.verdict?.decision === "ask";
      // An approval is for the input and the definition that were shown.
      const stands =
        old &&
        (old.state === "denied" || (old.digest === fresh.digest && (isAsked || old.state === "approved")));
      if (old && (!stands || old.state !== "pending")) await remove(db, old);
      if (stands || !isAsked) return stands ? old : undefined;
      await insert(db, fresh);
      return fresh;
    }, question);
    if (row?.state !== "pending") return row && settledBy(row);
    // The sweep denies it at its expiry, and then wakes it.
    const until = Math.max(row.expires_at, Date.now()) + GRACE_MS;
    throw brokerError("APPROVAL_PENDING", waitingFor(row), { detailsJson: JSON.stringify({ until }) });
  }

  list(caller: Caller, request: PageRequest): Promise<{ approvals: Approval[]; nextPageToken: string }> {
    return this.#deps.store.read((db) => listPending(db, caller, request), caller);
  }

  get(caller: Caller, id: string): Promise<Approval> {
    return this.#deps.store.read((db) => getPending(db, caller, id), caller);
  }

  async decide(
    caller: Caller,
    id: string,
    state: "approved" | "denied",
    reason = "",
  ): Promise<{ tool: string; caller: string }> {
    const { tool, origin } = requestOf(
      await this.#write((db) => decidePending(db, caller, id, state, reason)),
    );
    return { tool, caller: origin.source };
  }

  /** Begins to pass decisions on. `wake` makes an operation due. It looks at the table only while that has rows. */
  start(wake: (operationId: string) => Promise<void>): void {
    this.#sweeping = (async () => {
      while (!this.#isStopped) {
        this.#change = deferred();
        const hasRows = await this.#sweep(wake).catch((err: unknown) => {
          this.#deps.log.debug({ err }, "approvals_not_swept");
          return true;
        });
        await (hasRows ? within(SWEEP_INTERVAL_MS, this.#change.promise) : this.#change.promise);
      }
    })();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#change.resolve();
    await this.#sweeping;
  }

  /** Being repeated, it also mends what a crash or a race between a decision and its operation has left. */
  async #sweep(wake: (operationId: string) => Promise<void>): Promise<boolean> {
    const { store, audit } = this.#deps;
    if (!(await store.read((db) => db(TABLE).first("id")))) return false;
    const expired = (db: Knex): Knex.QueryBuilder =>
      rows(db).where({ state: "pending" }).where("expires_at", "<=", Date.now()).limit(ROWS_PER_SWEEP);
    if (
      (await store.read(async (db) => (await this.#abandoned(db)).length + (await expired(db)).length)) > 0
    ) {
      const denied = await this.#write(async (db) => {
        for (const row of await this.#abandoned(db)) await remove(db, row);
        const late: Row[] = await expired(db);
        for (const row of late)
          await decide(db, row, "denied", "", "Nobody decided in time (limits.approval_timeout)");
        return late;
      });
      for (const row of denied) {
        const { tool, origin } = requestOf(row);
        await audit.record({
          kind: "admin",
          principal: "",
          action: "ExpireApproval",
          details: { id: row.id, tool, caller: origin.source },
          outcome: OK,
        });
      }
    }
    const decided = await store.read((db) => rows(db).whereIn("state", ["approved", "denied"]));
    for (const row of decided) this.#waiters.get(row.id)?.(row);
    await Promise.all(decided.map(({ operation_id }) => operation_id && wake(operation_id)));
    return true;
  }

  /** Those whose operation has ended, or whose caller's broker has died. */
  async #abandoned(db: Knex): Promise<Row[]> {
    const unfinished = db("operations")
      .whereRaw("operations.id = approvals.operation_id")
      .whereNull("ended_at");
    const ended: Row[] = await rows(db)
      .whereNotNull("operation_id")
      .whereNotExists(unfinished)
      .limit(ROWS_PER_SWEEP);
    const direct: Row[] = await rows(db).whereNull("operation_id");
    const isAlone = !this.#deps.store.notices.isShared;
    const isOrphan = (row: Row): boolean =>
      !this.#waiters.has(row.id) &&
      (row.expires_at + GRACE_MS < Date.now() || (isAlone && requestOf(row).atMs < this.#startedAtMs));
    return [...ended, ...direct.filter(isOrphan)];
  }

  #newRow(
    { caller, tool, stackId, inputJson, verdict }: Question,
    operationId: string | null,
    latestMs: number,
  ): Row {
    const atMs = Date.now();
    const request: Request = {
      tool: tool.id,
      origin: originOf(caller),
      chain: chainOf(caller),
      rule: verdict?.rule ?? 0,
      reason: verdict?.reason ?? "",
      atMs,
    };
    return {
      id: timeOrderedId(),
      state: "pending",
      operation_id: operationId,
      stack: stackId ?? null,
      digest: hash(
        "sha256",
        tool.provider.principalId + toJsonString(ToolDefinitionSchema, tool.definition) + inputJson,
      ),
      expires_at: Math.ceil(Math.min(atMs + this.#deps.limits.approvalTimeoutMs, latestMs)),
      decided_by: null,
      denial: null,
      request: JSON.stringify(request),
      input: inputJson,
    };
  }

  async #write<Result>(work: (db: Knex) => Promise<Result>, question?: Question): Promise<Result> {
    const { store } = this.#deps;
    const cost = question && { owner: question.caller.principal.id, bytes: question.inputJson.length };
    const result = await store.write((db) => store.notices.sendWith(db, TABLE).then(() => work(db)), cost);
    this.#change.resolve();
    return result;
  }
}

function waitingFor({ id }: Row): string {
  return `Waiting for approval ${id}`;
}

function settledBy(row: Row): Settled {
  const decidedBy = row.decided_by ?? "";
  if (row.state === "approved") return { id: row.id, decidedBy, denial: undefined };
  const reason = fromColumn(row.denial ?? '""');
  const message = `The call of ${requestOf(row).tool} was denied${decidedBy && ` by ${decidedBy}`}${reason && `: ${reason}`}`;
  return { id: row.id, decidedBy, denial: brokerError("APPROVAL_DENIED", message) };
}
