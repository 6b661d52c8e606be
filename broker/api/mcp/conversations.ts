import { randomUUID } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequestParams,
  type InputRequiredResult,
  isSpecType,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Progress } from "#gen/tools";
import { parseJson } from "#sdk/json-parse";
import { scanJson } from "../../base/json/scan.js";
import { isObject, valueAt } from "../../base/json/values.js";
import { Listeners } from "../../base/listeners.js";
import { validTraceparent } from "../../base/tracing.js";
import { whenAborted } from "../../base/waiting.js";
import { CANCELLED, DECLINED, type Elicit, MAX_ANSWER_WAIT_MS } from "../../tools/elicitation.js";

export interface CallOptions {
  readonly signal: AbortSignal;
  readonly traceparent?: string | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  readonly elicit?: Elicit | undefined;
}

/** One request of a client, as the SDK hands it over. */
export interface Asking {
  readonly server: Server;
  readonly context: ServerContext;
}

type Work<Result> = (options: CallOptions) => Promise<Result>;
type Ask = (name: string, params: ElicitRequestParams, signal: AbortSignal) => Promise<unknown>;

const MAX_PAUSED = 100;
const MAX_ANSWER_LENGTH = 1024 * 1024;
const MAX_DEPTH = 16;

/**
 * Runs one client's calls, and brings it their questions. A 2025 client is sent a request. A later one gets them as
 * its call's result, and calls again with the answers, so the call itself waits here meanwhile.
 */
export class Conversations {
  readonly #paused = new Map<string, { conversation: Conversation<object>; expiry: NodeJS.Timeout }>();

  /** `subject` names what is called, so that an answer cannot go to another call. */
  async run<Result extends object>(
    { server, context }: Asking,
    subject: string,
    work: Work<Result>,
  ): Promise<Result | InputRequiredResult> {
    const { mcpReq } = context;
    const options = optionsOf(context);
    const capabilities = mcpReq.envelope
      ? valueAt(mcpReq.envelope, [CLIENT_CAPABILITIES_META_KEY])
      : server.getClientCapabilities();
    const modes = valueAt(capabilities, ["elicitation"]);
    const state = mcpReq.envelope && mcpReq.requestState<string>();
    if (state !== undefined) return this.#proceed(this.#resume(state, subject), context, options);
    if (!isObject(modes) || this.#paused.size >= MAX_PAUSED) return work(options);
    if (!mcpReq.envelope) return work({ ...options, elicit: elicitBy(sending(context), modes) });
    return this.#proceed(new Conversation(subject, work, options, modes), context, options);
  }

  close(): void {
    for (const state of this.#paused.keys()) this.#take(state)?.cancel();
  }

  #resume<Result extends object>(state: string, subject: string): Conversation<Result> {
    if (this.#paused.get(state)?.conversation.subject === subject)
      return this.#take(state) as Conversation<Result>;
    const message =
      "No call waits with this requestState. It is good once, for 10 minutes, at the broker that gave it";
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  }

  async #proceed<Result extends object>(
    conversation: Conversation<Result>,
    { mcpReq }: ServerContext,
    options: CallOptions,
  ): Promise<Result | InputRequiredResult> {
    const result = await conversation.proceed(options, mcpReq.inputResponses ?? {});
    if (result) return result;
    const requestState = randomUUID();
    const expiry = setTimeout(() => this.#take(requestState)?.cancel(), MAX_ANSWER_WAIT_MS).unref();
    this.#paused.set(requestState, { conversation, expiry });
    return { resultType: "input_required", inputRequests: conversation.inputRequests, requestState };
  }

  #take(state: string): Conversation<object> | undefined {
    const paused = this.#paused.get(state);
    this.#paused.delete(state);
    clearTimeout(paused?.expiry);
    return paused?.conversation;
  }
}

/** A call that may span several requests. */
class Conversation<Result extends object> {
  readonly subject: string;
  readonly #outcome: Promise<Result>;
  readonly #abort = new AbortController();
  readonly #asked = new Listeners();
  readonly #questions = new Map<string, { params: ElicitRequestParams; answer(result: unknown): void }>();
  /** The latest request's unused answers. A client that knows a tool may send them before it is asked. */
  #answers = new Map<string, unknown>();
  #onProgress: CallOptions["onProgress"];

  constructor(subject: string, work: Work<Result>, { traceparent }: CallOptions, modes: object) {
    this.subject = subject;
    this.#outcome = work({
      traceparent,
      signal: this.#abort.signal,
      onProgress: (progress) => this.#onProgress?.(progress),
      elicit: elicitBy((name, params, signal) => this.#ask(name, params, signal), modes),
    });
  }

  get inputRequests(): InputRequiredResult["inputRequests"] {
    return Object.fromEntries(
      Array.from(this.#questions, ([name, { params }]) => [name, { method: "elicitation/create", params }]),
    );
  }

  /** Gives the call's result, or nothing while it has questions. One that was left unanswered is asked again. */
  async proceed({ signal, onProgress }: CallOptions, answers: object): Promise<Result | undefined> {
    this.#answers = new Map(Object.entries(answers));
    this.#answerOpen();
    this.#onProgress = onProgress;
    const release = whenAborted(signal, () => this.cancel());
    const asked = this.#asked.next();
    if (this.#questions.size > 0) asked.stop();
    try {
      return await Promise.race([this.#outcome, asked.promise.then(() => undefined)]);
    } finally {
      this.#onProgress = undefined;
      release();
      asked.stop();
    }
  }

  cancel(): void {
    this.#abort.abort();
  }

  #answerOpen(): void {
    for (const [name, { answer }] of this.#questions) {
      const result = this.#answers.get(name);
      this.#answers.delete(name);
      if (isSpecType.ElicitResult(result)) answer(result);
    }
  }

  #ask(wish: string, params: ElicitRequestParams, signal: AbortSignal): Promise<unknown> {
    const name = this.#questions.has(wish) ? randomUUID() : wish;
    return new Promise((resolve) => {
      let release = (): void => {};
      const answer = (result: unknown): void => {
        this.#questions.delete(name);
        release();
        resolve(result);
      };
      this.#questions.set(name, { params, answer });
      release = whenAborted(signal, () => answer({ action: "cancel" }));
      this.#answerOpen();
      if (this.#questions.size > 0) this.#asked.emit();
    });
  }
}

function sending({ mcpReq }: ServerContext): Ask {
  return (_name, params, signal) =>
    mcpReq.send({ method: "elicitation/create", params }, { signal, timeout: MAX_ANSWER_WAIT_MS });
}

/** A plugin wrote the question, so it may be anything. What the client cannot show is declined for it. */
function elicitBy(ask: Ask, modes: object): Elicit {
  return async ({ name, requestJson }, signal) => {
    try {
      const given = scanJson(requestJson).depth <= MAX_DEPTH ? parseJson(requestJson) : {};
      const params = given.mode === "url" ? { elicitationId: randomUUID(), ...given } : given;
      const takesIt = params.mode === "url" ? "url" in modes : "form" in modes || !("url" in modes);
      if (!takesIt || !isSpecType.ElicitRequestParams(params)) return DECLINED;
      const json = JSON.stringify(await ask(name, params as ElicitRequestParams, signal));
      return json.length > MAX_ANSWER_LENGTH ? CANCELLED : json;
    } catch {
      return DECLINED;
    }
  };
}

function optionsOf({ mcpReq, http }: ServerContext): CallOptions {
  const traceparent =
    validTraceparent(mcpReq._meta?.traceparent) ?? validTraceparent(http?.req?.headers.get("traceparent"));
  return { signal: mcpReq.signal, traceparent, onProgress: progressReporter(mcpReq) };
}

function progressReporter(mcpReq: ServerContext["mcpReq"]): CallOptions["onProgress"] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let last = Number.NEGATIVE_INFINITY;
  return ({ done, total, message }) => {
    // MCP wants each report to be further on than the one before.
    if (!Number.isFinite(done) || done <= last) return;
    last = done;
    const params = {
      progressToken,
      progress: done,
      ...(total !== undefined && Number.isFinite(total) && { total }),
      ...(message && { message }),
    };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}
