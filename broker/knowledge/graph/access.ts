import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type { Limits } from "../../base/config/limits.js";
import { brokerError, cancelled } from "../../base/errors.js";
import { CHECK_JSON } from "../../base/schemas/schema.js";
import { OVER_BUDGET } from "../../base/step-budget.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { RunTask } from "../../base/workers/task.js";
import { type Caller, originOf } from "../../policy/access/caller.js";
import type { Principal } from "../../policy/access/principal.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { Origin } from "../../store/events.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import { type FindViolations, propertiesCheck, violationsFinder, violationsIn } from "./checks.js";
import { AnswerSize, requireRow } from "./reading.js";
import type { ItemRow, Table, View } from "./tables.js";

export interface GraphDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly limits: Limits;
  readonly workers: WorkerPool;
}

export interface Scope {
  readonly stackId?: string | undefined;
  readonly includeDistrusted?: boolean;
}

export interface Transaction {
  readonly db: Knex;
  readonly view: View;
  readonly principal: Principal;
  readonly origin: Origin;
}

const TOO_COSTLY = cancelled("The check costs too much to be made inside a write");

/** Every graph request goes through this, which chooses the stack and applies trust. */
export class GraphAccess {
  readonly #deps: GraphDeps;

  constructor(deps: GraphDeps) {
    this.#deps = deps;
  }

  read<Result>(
    caller: Caller,
    scope: Scope,
    work: (db: Knex, view: View) => Promise<Result>,
  ): Promise<Result> {
    const view = this.view(caller, scope);
    return this.#deps.store.read((db) => work(db, view), caller);
  }

  write<Result>(
    caller: Caller,
    scope: Scope & { readonly propertiesJson?: string | undefined },
    work: (transaction: Transaction) => Promise<Result>,
  ): Promise<Result> {
    const { store, stacks, trust } = this.#deps;
    const { principal } = caller;
    trust.requireWriter(principal);
    const view = this.view(caller, scope);
    return stacks.explainLoss(
      view.stack,
      store.write((db) => work({ db, view, principal, origin: originOf(caller) }), {
        ...inStack(view.stack),
        owner: principal.id,
        bytes: scope.propertiesJson?.length ?? 0,
      }),
    );
  }

  /**
   * A write that checks properties, which `check` does without changing anything. All writers wait for a write,
   * so if a check proves costly, the write is given up, the check is made outside it, and its verdicts are kept.
   */
  async checkedWrite<Checked, Result>(
    caller: Caller,
    scope: Scope,
    check: (transaction: Transaction, find: FindViolations) => Promise<Checked>,
    work: (transaction: Transaction, checked: Checked) => Promise<Result>,
  ): Promise<Result> {
    const { principal } = caller;
    const write = (find: FindViolations): Promise<Result> =>
      this.write(caller, scope, async (transaction) => work(transaction, await check(transaction, find)));
    try {
      return await write(async (json, schemaJson) => {
        const checked = this.#deps.workers.inline(
          CHECK_JSON.run,
          propertiesCheck(json, schemaJson),
          principal.id,
        );
        if (checked === OVER_BUDGET) throw TOO_COSTLY;
        return violationsIn(checked);
      });
    } catch (error) {
      if (error !== TOO_COSTLY) throw error;
    }
    const find = rememberingPasses(violationsFinder(this.tasksOf(caller)));
    await this.read(caller, scope, (db, view) =>
      check({ db, view, principal, origin: originOf(caller) }, find),
    );
    return write(find);
  }

  tasksOf({ principal }: Caller): RunTask {
    return this.#deps.workers.for(principal.id);
  }

  answerSize(): AnswerSize {
    return new AnswerSize(this.#deps.limits.maxPayloadBytes);
  }

  view(caller: Caller, { stackId, includeDistrusted = false }: Scope): View {
    const hiddenSources = this.#deps.trust.hiddenFrom(caller.principal, includeDistrusted);
    const stack = this.#deps.stacks.resolve(caller, stackId);
    if (stack !== undefined) return { stack, hiddenSources };
    throw brokerError(
      "NO_STACK",
      "The graph needs a stack, and none is active. Name one, or choose one with `tenon stack use`",
    );
  }
}

function rememberingPasses(find: FindViolations): FindViolations {
  const passed = new Set<string>();
  return async (json, schemaJson) => {
    const digest = createHash("sha256").update(`${json.length} ${json}`).update(schemaJson).digest("base64");
    const violations = passed.has(digest) ? [] : await find(json, schemaJson);
    if (violations.length === 0) passed.add(digest);
    return violations;
  };
}

export function newItemRow({ view, principal }: Transaction): ItemRow {
  const now = Date.now();
  return { stack: view.stack, id: timeOrderedId(), source: principal.id, created_at: now, updated_at: now };
}

/** Reads a row that the writer may change. The operator may change any row, even a distrusted source's. */
export async function writableRow<Row extends ItemRow>(
  { db, view, principal }: Transaction,
  table: Table<Row, unknown>,
  id: string,
): Promise<Row> {
  if (principal.kind === "operator") return requireRow(db, table, { ...view, hiddenSources: [] }, id);
  const row = await requireRow(db, table, view, id);
  if (row.source === principal.id) return row;
  throw brokerError(
    "GRAPH_ITEM_NOT_OWN",
    `${principal.id} may change or delete only its own ${table.noun}s, and ${id} is from ${row.source}`,
  );
}
