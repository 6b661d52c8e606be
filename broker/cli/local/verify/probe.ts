import { setTimeout as sleep } from "node:timers/promises";
import { Code, TenonError } from "#sdk/errors";
import { brokerError } from "../../../base/errors.js";
import { identify, isRunning, pollUntil } from "../../../base/processes.js";
import { unlessAborted, within } from "../../../base/waiting.js";
import type { Plugin } from "../../../plugins/plugin.js";
import type { Launch } from "../../../plugins/runtime/launch.js";
import { type Answer, describe, type Request } from "../../../plugins/runtime/link.js";

export interface ProbeLimits {
  /** For each answer, and for the exit. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** How a request ended. Only "answer" and "failure" come from the plugin. */
type Reply =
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
  readonly #limits: ProbeLimits;
  readonly #strays: { id: number; what: string }[] = [];

  constructor(launch: Launch, plugin: Plugin, limits: ProbeLimits) {
    this.launch = launch;
    this.plugin = plugin;
    this.#limits = limits;
    launch.link.onStray = (id, answer) => this.#strays.push({ id, what: describe(answer) });
  }

  get timeoutMs(): number {
    return this.#limits.timeoutMs;
  }

  /** `batched` requests that are made in one turn travel in one batch. */
  async ask(body: Request, { batched = false } = {}): Promise<Reply> {
    const { launch } = this;
    const settled = new Promise<Answer | TenonError>((settle) => {
      launch.link.request({ settle }, batched ? 0 : Infinity, () => body);
    });
    const outcome = await within(this.timeoutMs, unlessAborted(this.#limits.signal, settled));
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
  async takeStrays(): Promise<{ id: number; what: string }[]> {
    await sleep(STRAY_WAIT_MS);
    return this.#strays.splice(0);
  }

  /** Ends the stream and sends no signal. Gives whether the process then exited by itself. */
  async endStream(status?: TenonError): Promise<boolean> {
    const { pid, link } = this.launch;
    const { signal } = this.#limits;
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
