import { setTimeout as sleep } from "node:timers/promises";
import { Code, TenonError } from "#sdk/errors";
import { watchRequests } from "../../../api/request-watcher.js";
import type { Limits } from "../../../base/config/limits.js";
import { brokerError } from "../../../base/errors.js";
import { identify, isRunning, pollUntil } from "../../../base/processes.js";
import { unlessAborted, within } from "../../../base/waiting.js";
import type { WorkerPool } from "../../../base/workers/pool.js";
import type { Plugin } from "../../../plugins/plugin.js";
import type { Lane } from "../../../plugins/runtime/lane.js";
import type { Launch } from "../../../plugins/runtime/launch.js";
import { type Answer, describe, type Request } from "../../../plugins/runtime/link.js";
import { Session } from "../../../plugins/runtime/session.js";
import type { Tool } from "../../../tools/tool.js";
import type { Finding } from "./findings.js";
import { RequestJudge } from "./requests.js";

export interface ProbeOptions {
  /** For each answer, and for the exit. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly limits: Limits;
  readonly workers: WorkerPool;
  /** Is told what is wrong with a request that the plugin makes for a call. */
  onBadRequest(finding: Finding): void;
}

/** Questions an active plugin. It gives undefined if it does not apply. `restart` gives it a new process. */
export type Check = (probe: Probe, restart: () => Promise<Probe>) => Promise<Finding[] | undefined>;

/** A message that answers no open request. */
export interface Stray {
  readonly id: number;
  readonly what: string;
}

/** How a request ended. Only "answer" and "failure" come from the plugin. */
export type Reply =
  | { readonly kind: "answer"; readonly answer: Answer }
  | { readonly kind: "failure"; readonly error: TenonError }
  | { readonly kind: "silence" | "lost"; readonly how: string };

/** A body that a later broker adds looks like this to a plugin: none of the cases that it knows. */
export const UNKNOWN: Request = { case: undefined };
export const HEALTH_CHECK: Request = { case: "healthCheck", value: {} };

/** Answers may come in any order, so one that should not come at all gets this long to show itself. */
const STRAY_WAIT_MS = 100;

/** One process of the plugin under test, and the means to question it. */
export class Probe {
  readonly launch: Launch;
  readonly plugin: Plugin;
  readonly options: ProbeOptions;
  readonly requests: RequestJudge;
  readonly #strays: Stray[] = [];
  #lane: Lane<Session> | undefined;

  constructor(launch: Launch, plugin: Plugin, options: ProbeOptions) {
    this.launch = launch;
    this.plugin = plugin;
    this.options = options;
    this.requests = new RequestJudge(launch.link, options.onBadRequest);
    watchRequests(launch.link, this.requests);
    launch.link.onStray = (id, answer) => this.#strays.push({ id, what: describe(answer) });
  }

  get timeoutMs(): number {
    return this.options.timeoutMs;
  }

  /** Publishes its tools and opens the way to them, so that one tool can call another. */
  async offerTools(): Promise<readonly Tool[]> {
    const { launch } = this;
    const { gate, registrations, setup } = this.plugin;
    if (this.#lane) return registrations.tools;
    const lane = gate.addLane();
    this.#lane = lane;
    await registrations.follow(launch, () => lane.resize(launch.registration?.maxConcurrency));
    const { services } = setup.context(launch.plan.manifest);
    const session = new Session(launch, setup.secrets, {
      limits: this.options.limits,
      services: () => services,
    });
    // The checks decide when a process has hung.
    session.watchdog.stop();
    lane.open(session);
    gate.accept();
    return registrations.tools;
  }

  async stop(): Promise<void> {
    this.plugin.registrations.withdraw();
    if (this.#lane) this.plugin.gate.removeLane(this.#lane);
    await this.launch.stop();
  }

  /** `batched` requests that are made in one turn travel in one batch. */
  ask(body: Request, { batched = false } = {}): Promise<Reply> {
    const settled = new Promise<Answer | TenonError>((settle) => {
      this.launch.link.request({ settle }, batched ? 0 : Infinity, () => body);
    });
    return this.replyFrom(settled);
  }

  /** Waits for a request that has been sent to end. */
  async replyFrom(settled: Promise<Answer | TenonError>): Promise<Reply> {
    const { launch } = this;
    const outcome = await within(this.timeoutMs, unlessAborted(this.options.signal, settled));
    if (!outcome) return { kind: "silence", how: `it gave no answer within ${this.timeoutMs} ms` };
    if (!(outcome instanceof TenonError)) return { kind: "answer", answer: outcome };
    if (!launch.link.closedWith(outcome)) return { kind: "failure", error: outcome };
    await launch.cleanUp();
    return { kind: "lost", how: launch.explanation };
  }

  /** Whether it still reads its stream. Two requests, so that a fault in one handler is not blamed twice. */
  ping(): Promise<Reply> {
    return Promise.race([this.ask(HEALTH_CHECK), this.ask(UNKNOWN)]);
  }

  /** What it has sent that answers no open request, since this was last asked. */
  async takeStrays({ wait = true } = {}): Promise<Stray[]> {
    if (wait) await sleep(STRAY_WAIT_MS);
    return this.#strays.splice(0);
  }

  /** Ends the stream and sends no signal. Gives whether the process then exited by itself. */
  async endStream(status?: TenonError): Promise<boolean> {
    const { pid, link } = this.launch;
    const { signal } = this.options;
    const child = pid === undefined ? undefined : identify(pid);
    link.close(brokerError("PLUGIN_EXITED", "The stream has ended"), status);
    const exited = await pollUntil(() => signal.aborted || !child || !isRunning(child), this.timeoutMs);
    signal.throwIfAborted();
    return exited;
  }
}

export function isUnimplemented(reply: Reply): boolean {
  return reply.kind === "failure" && reply.error.code === Code.Unimplemented;
}

export function isAnswered({ kind }: Reply): boolean {
  return kind === "answer" || kind === "failure";
}

/** A clause, such as "it answered with result_json". */
export function describeReply(reply: Reply): string {
  if (reply.kind === "answer") return `it answered with ${describe(reply.answer)}`;
  if (reply.kind !== "failure") return reply.how;
  return `it answered with a failure of code ${reply.error.code} (${reply.error.message})`;
}
