import type { ToolDefinition } from "#gen/tools";
import { messageOf, type TenonError } from "#sdk/errors";
import type { Rule } from "../../base/config/governance.js";
import { brokerError } from "../../base/errors.js";
import type { JsonObject } from "../../base/json/values.js";
import { matchesPatterns } from "../../base/names.js";
import { andThen } from "../../base/waiting.js";
import type { TaskOwner, WorkerPool } from "../../base/workers/pool.js";
import { type Caller, chainOf } from "../access/caller.js";
import type { Trust } from "../trust/trust.js";
import type { FIRST_MATCH } from "./conditions.js";

/** As much of a tool as trust and rules are judged by. */
export interface RuledTool {
  readonly id: string;
  readonly provider: { readonly principalId: string; readonly name: string };
  readonly definition: ToolDefinition;
}

export interface RuledCall extends TaskOwner {
  /** Checked, with its defaults. */
  readonly inputJson: string;
  /** It is an operation that has waited for an approval. */
  readonly wasHeld?: boolean | undefined;
  verdict?: Verdict | undefined;
  /** Set once a person has decided. */
  readonly approval?: object | undefined;
}

export interface Verdict {
  /** The rule's place in config.yaml, from 1. */
  readonly rule: number;
  readonly decision: Rule["decision"];
  readonly reason: string;
}

interface RuleSet {
  readonly rules: readonly Rule[];
  readonly firstMatch: typeof FIRST_MATCH | undefined;
}

/** What is known of one caller's calls of one tool, before their inputs are. */
interface Plan {
  /** Of the rules whose patterns fit, up to the first with no condition, less those that have proved never to match. */
  verdicts: readonly Verdict[];
  sources: readonly string[];
  readonly facts: JsonObject;
  /** Set once the verdict has proved to be the same for any input. */
  settled?: { readonly verdict: Verdict | undefined };
}

/** Chains can be made up without end. */
const MAX_PLANS_PER_TOOL = 1000;

/** Throws if a condition is wrong. */
export async function compileRules(rules: readonly Rule[]): Promise<RuleSet> {
  if (rules.every(({ condition }) => condition === undefined)) return { rules, firstMatch: undefined };
  const { compileCondition, FIRST_MATCH } = await import("./conditions.js");
  for (const [index, { condition }] of rules.entries()) {
    try {
      if (condition !== undefined) compileCondition(condition);
    } catch (error) {
      throw brokerError("INVALID_CONFIG", `Rule ${index + 1} in config.yaml: ${messageOf(error)}`);
    }
  }
  return { rules, firstMatch: FIRST_MATCH };
}

/** Finds the first rule that matches a call. */
export class Rules {
  readonly #trust: Trust;
  readonly #workers: WorkerPool;
  #set: RuleSet = { rules: [], firstMatch: undefined };
  #plans = new WeakMap<RuledTool, Map<string, Plan>>();

  constructor(trust: Trust, workers: WorkerPool) {
    this.#trust = trust;
    this.#workers = workers;
    trust.onChange(() => this.use(this.#set));
  }

  use(set: RuleSet): void {
    this.#set = set;
    this.#plans = new WeakMap();
  }

  get inForce(): readonly Rule[] {
    return this.#set.rules;
  }

  get isEmpty(): boolean {
    return this.#set.rules.length === 0;
  }

  /** Undefined if none matches. It is a promise only if a condition is costly. */
  decide(
    caller: Caller,
    tool: RuledTool,
    call: RuledCall,
  ): Verdict | undefined | Promise<Verdict | undefined> {
    const plan = this.#planFor(caller, tool);
    const { verdicts, sources, facts, settled } = plan;
    const { firstMatch } = this.#set;
    if (settled) return settled.verdict;
    if (!firstMatch || sources.length === 0) return verdicts[0];
    return andThen(
      this.#workers.run(firstMatch, { sources, facts, inputJson: call.inputJson }, call),
      ({ index, problem, readsInput, neverTrue }) => {
        const matched = verdicts[index];
        const verdict: Verdict | undefined =
          matched && problem
            ? {
                rule: matched.rule,
                decision: "deny",
                reason: `Its condition could not be evaluated: ${problem}`,
              }
            : matched;
        if (!readsInput) plan.settled = { verdict };
        else if (neverTrue?.length) {
          const dropped = new Set(neverTrue);
          plan.verdicts = verdicts.filter((_, at) => !dropped.has(at));
          plan.sources = sources.filter((_, at) => !dropped.has(at));
        }
        return verdict;
      },
    );
  }

  #planFor(caller: Caller, tool: RuledTool): Plan {
    const { id } = caller.principal;
    const chain = chainOf(caller);
    const key = chain.length === 0 ? id : `${id} ${chain}`;
    const known = this.#plans.get(tool);
    const found = known?.get(key);
    if (found) return found;
    const [verdicts, sources]: [Verdict[], string[]] = [[], []];
    for (const [index, { tools, callers, condition, decision, reason }] of this.#set.rules.entries()) {
      if (!matchesPatterns(tools, tool.id) || !matchesPatterns(callers, id)) continue;
      verdicts.push({ rule: index + 1, decision, reason });
      if (condition === undefined) break;
      sources.push(condition);
    }
    const trust = this.#trust.scoreFor(caller.principal, tool.definition.namespace);
    const plan = { verdicts, sources, facts: { tool: factsOf(tool), caller: id, chain, trust } };
    this.#plans.set(tool, (known && known.size < MAX_PLANS_PER_TOOL ? known : new Map()).set(key, plan));
    return plan;
  }
}

function factsOf({ id, provider, definition }: RuledTool): JsonObject {
  const { namespace, name, category, readOnly, idempotent, destructive } = definition;
  return {
    id,
    plugin: provider.name,
    namespace,
    name,
    category,
    read_only: readOnly,
    idempotent,
    destructive,
  };
}

export function denial(toolId: string, { rule, reason }: Verdict): TenonError {
  return brokerError(
    "DENIED_BY_RULE",
    `Rule ${rule} denies this call of ${toolId}${reason && `: ${reason}`}`,
    {
      detailsJson: JSON.stringify({ rule }),
    },
  );
}
