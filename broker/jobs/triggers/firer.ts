import type { Knex } from "knex";
import type { Logger } from "pino";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError, brokerError, hasReason } from "../../base/errors.js";
import { DAY_MS } from "../../base/time.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import { type Caller, newCaller } from "../../policy/access/caller.js";
import { triggerPrincipal } from "../../policy/access/principal.js";
import { ReadSet, type Reads } from "../../policy/access/read-set.js";
import type { Admission } from "../../policy/admission.js";
import type { Firing, Origin } from "../../store/events.js";
import { toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { checkInput } from "../../tools/payload.js";
import type { Launcher } from "../workflows/launcher.js";
import { workflowNotFound } from "../workflows/library.js";
import { RENDER_CONDITION, RENDER_INPUT, type RenderTask, type RunValue } from "../workflows/rendering.js";
import { toValue } from "../workflows/run-values.js";
import type { TemplateText } from "../workflows/template.js";
import type { Armed } from "./armed.js";
import { hasFirings, insertFiring, runOfFiring, updateTrigger } from "./table.js";

export interface FirerDeps {
  readonly store: Store;
  readonly launcher: Launcher;
  readonly admission: Admission;
  readonly workers: WorkerPool;
  readonly limits: Limits;
  readonly log: Logger;
}

/** A time, an event or a delivery. */
export interface Occasion {
  /** A trigger makes one run for one id. */
  readonly id: string;
  /** What its expressions see as `event`. See `eventValue`. */
  readonly event: RunValue;
  /** Who made it happen, if a principal did. */
  readonly origin?: Origin | undefined;
  /** What the run has read by being given it. */
  readonly reads?: Reads;
  /** The only stacks that the run may use. */
  readonly stackIds?: readonly string[] | undefined;
  readonly stackId?: string | undefined;
  /** For an event of the log, which is also the only occasion that has not yet counted against a rate. */
  readonly sequence?: number;
  /** How long a repeat of it is known as one. */
  readonly rememberedMs?: number;
  /** Runs in the write that stores the run. If it gives an error, there is no run. */
  claim?(db: Knex, runId: string): Promise<TenonError | undefined>;
}

const MAX_PROBLEM_LENGTH = 1000;
const NO_STEPS = { inputs: undefined, steps: new Map(), fallible: new Set<string>() };

export function eventValue(
  envelope: { type: string; source: string; stack: string | null; time: Date },
  dataJson: string,
): RunValue {
  return toValue(`${JSON.stringify(envelope).slice(0, -1)},"data":${dataJson}}`);
}

/** Starts a trigger's runs, each stored in one write with the record that it has fired. */
export class Firer {
  readonly #deps: FirerDeps;

  constructor(deps: FirerDeps) {
    this.#deps = deps;
  }

  /** Whether its `if` holds. */
  matches(trigger: Armed, occasion: Occasion): boolean | Promise<boolean> {
    return trigger.condition ? this.#render(RENDER_CONDITION, trigger.condition, trigger, occasion) : true;
  }

  /** Gives the id of the run, which is that of the earlier one if the occasion has had its run. */
  async fire(trigger: Armed, occasion: Occasion): Promise<string> {
    const { launcher, admission } = this.#deps;
    const { caller, firing } = callerOf(trigger, occasion);
    admission.admit({ caller, needs: "anyone", rate: "free" });
    const rendered = await this.#render(RENDER_INPUT, trigger.input, trigger, occasion);
    const inputJson = await checkInput(
      trigger.workflow.tool,
      rendered,
      { owner: caller.principal.id },
      this.#deps,
    );
    try {
      const run = await launcher.start(caller, trigger.workflow, {
        inputJson,
        isUnjudged: true,
        stackId: occasion.stackId ?? trigger.entry.stack,
        pacedBy: occasion.sequence === undefined ? undefined : firing.sources[0],
        claim: (db, runId) => this.#claim(db, runId, { trigger, occasion, firing }),
      });
      return run.id;
    } catch (error) {
      // Whatever refuses it now, such as a queue that has filled, did not refuse it the first time.
      const earlier = await this.#deps.store.read((db) => runOfFiring(db, firingId(trigger, occasion)));
      if (earlier) return earlier;
      throw error;
    }
  }

  /** Notes why it started no run. It throws on what may pass, so that the occasion is tried again. */
  async noteProblem(trigger: Armed, thrown: unknown): Promise<void> {
    const { store, log } = this.#deps;
    if (hasReason(thrown, "ALREADY_FIRED")) return;
    if (
      hasReason(
        thrown,
        "DATABASE_AWAY",
        "DATABASE_BUSY",
        "DATABASE_CLOSED",
        "DATABASE_UNAVAILABLE",
        "DISK_FULL",
        "SHUTTING_DOWN",
      )
    )
      throw thrown;
    const { reason, message } = asBrokerError(thrown);
    const problem = message.slice(0, MAX_PROBLEM_LENGTH);
    log.warn(
      { workflow: trigger.row.workflow, trigger: trigger.number, reason, problem },
      "trigger_not_fired",
    );
    await store.write((db) =>
      updateTrigger(db, trigger, { problem: toColumn(problem), problem_at: Date.now() }),
    );
  }

  #render<Result>(
    task: RenderTask<Result>,
    template: TemplateText,
    { row }: Armed,
    { event }: Occasion,
  ): Result | Promise<Result> {
    const { workers, limits } = this.#deps;
    const rendering = { ...NO_STEPS, template, event, maxBytes: limits.maxPayloadBytes };
    // It gives undefined only if a value's text is left out.
    return workers.run(task, rendering, { owner: `trigger:${row.workflow}` }) as Result | Promise<Result>;
  }

  async #claim(
    db: Knex,
    runId: string,
    { trigger, occasion, firing }: { trigger: Armed; occasion: Occasion; firing: Firing },
  ): Promise<TenonError | undefined> {
    const id = firingId(trigger, occasion);
    if (await runOfFiring(db, id)) return alreadyFired();
    const refusal = (await this.#loop(db, trigger, firing)) ?? (await occasion.claim?.(db, runId));
    if (refusal) return refusal;
    const now = Date.now();
    if (!(await updateTrigger(db, trigger, { last_at: now, last_run_id: runId })))
      return workflowNotFound(trigger.row.workflow, []);
    const { sequence = null, rememberedMs = DAY_MS } = occasion;
    await insertFiring(db, {
      id,
      run_id: runId,
      root: firing.root,
      event: sequence,
      expires_at: now + rememberedMs,
    });
    return undefined;
  }

  /** Runs are counted against a workflow only once it has come round again, since a wide chain is no loop. */
  async #loop(
    db: Knex,
    { row, workflow }: Armed,
    { root, depth, sources }: Firing,
  ): Promise<TenonError | undefined> {
    const { maxTriggerDepth, maxTriggerRuns } = this.#deps.limits;
    const stopped = (why: string): TenonError =>
      brokerError(
        "TRIGGER_LOOP",
        `${workflow.tool.id} was stopped, as triggers set each other off in a loop: ${why}`,
      );
    if (depth > maxTriggerDepth)
      return stopped(`its run would be over ${maxTriggerDepth} deep (limits.max_trigger_depth)`);
    if (sources.includes(`trigger:${row.workflow}`) && (await hasFirings(db, root, maxTriggerRuns)))
      return stopped(`one first event has led to ${maxTriggerRuns} runs (limits.max_trigger_runs)`);
    return undefined;
  }
}

export function alreadyFired(): TenonError {
  return brokerError("ALREADY_FIRED", "It has had its run");
}

function firingId({ row }: Armed, { id }: Occasion): string {
  return `${row.workflow} ${row.key} ${id}`;
}

/** Whoever led to the occasion stands in the chain of callers, and caps the trust. */
function callerOf(trigger: Armed, occasion: Occasion): { caller: Caller; firing: Firing } {
  const { origin, stackIds, sequence } = occasion;
  const before = origin?.firing;
  const chain = origin ? [...(origin.onBehalfOf ?? []), origin.source] : [];
  const firing = {
    root: before?.root ?? (sequence === undefined ? firingId(trigger, occasion) : occasion.id),
    depth: (before?.depth ?? 0) + 1,
    sources: [...new Set([...(before?.sources ?? []), ...chain.toReversed()])],
  };
  const principal = { ...triggerPrincipal(trigger.row.workflow), cappedBy: firing.sources };
  const reads = new ReadSet().add(occasion.reads);
  return {
    caller: { ...newCaller(principal), onBehalfOf: [...new Set(chain)], stackIds, firing, reads },
    firing,
  };
}
