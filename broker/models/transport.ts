import { setTimeout as sleep } from "node:timers/promises";
import { APIError, type ClientOptions, OpenAI } from "openai";
import PQueue from "p-queue";
import { Agent, type Dispatcher, fetch, type RequestInit } from "undici";
import { messageOf, type TenonError } from "#sdk/errors";
import type { Limits } from "../base/config/limits.js";
import type { LlmSettings, ModelEndpoint } from "../base/config/llm.js";
import { readSecret } from "../base/config/secrets.js";
import { brokerError, hasReason } from "../base/errors.js";
import { valueAt } from "../base/json/values.js";
import { unlessAborted, whenAborted } from "../base/waiting.js";
import type { RunTask } from "../base/workers/task.js";
import { PARSE_ANSWER } from "./answer-body.js";
import { badResponse, quote, readComplaint, refused, rootCause, timedOut, unreachable } from "./errors.js";

const RETRIED = ["MODEL_RATE_LIMITED", "MODEL_SERVER_ERROR", "MODEL_UNREACHABLE"] as const;
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 8000;

export type Send = (client: OpenAI, options: { signal: AbortSignal }) => { asResponse(): Promise<Response> };

type Outcome =
  { readonly body: unknown } | { readonly error: TenonError; readonly retryAfterMs?: number | undefined };

interface TransportDeps {
  readonly settings: LlmSettings;
  readonly limits: Limits;
}

interface ExchangeOptions {
  readonly dispatcher: Dispatcher;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** Sends requests to model servers, with a limit on concurrency, and retries those that may then succeed. */
export class Transport {
  readonly #deps: TransportDeps;
  readonly #dispatcher: Agent;
  /** There is a queue for each base URL, so that a slow server blocks no other. */
  readonly #queues = new Map<string, PQueue>();

  constructor(deps: TransportDeps) {
    this.#deps = deps;
    // The defaults of these two timeouts would cut llm.timeout to five minutes.
    this.#dispatcher = new Agent({
      headersTimeout: 0,
      bodyTimeout: 0,
      maxResponseSize: deps.limits.maxPayloadBytes,
    });
  }

  /** Returns the answer's parsed body. Waiting requests of a higher priority go first. */
  async request(
    endpoint: ModelEndpoint,
    send: Send,
    { signal, priority, run }: { signal: AbortSignal; priority: number; run: RunTask },
  ): Promise<unknown> {
    const queue =
      this.#queues.get(endpoint.baseUrl) ?? new PQueue({ concurrency: this.#deps.settings.concurrency });
    this.#queues.set(endpoint.baseUrl, queue);
    const isFull = queue.pending >= queue.concurrency && queue.size >= this.#deps.limits.maxWaitingCalls;
    if (isFull) {
      throw brokerError(
        "MODEL_BUSY",
        `${queue.size} requests are waiting for the model server already (limits.max_waiting_calls)`,
      );
    }
    return queue.add(() => this.#attempts(endpoint, send, signal, run), { signal, priority });
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  /** The slot is kept between attempts, so that a server that asks for a pause gets one. */
  async #attempts(endpoint: ModelEndpoint, send: Send, signal: AbortSignal, run: RunTask): Promise<unknown> {
    const { retries, timeoutMs } = this.#deps.settings;
    for (let retried = 0; ; retried++) {
      const outcome = await exchange(
        endpoint,
        send,
        { dispatcher: this.#dispatcher, timeoutMs, signal },
        run,
      );
      if ("body" in outcome) return outcome.body;
      const { error, retryAfterMs } = outcome;
      if (retried === retries || !hasReason(error, ...RETRIED) || (retryAfterMs ?? 0) > timeoutMs)
        throw error;
      await unlessAborted(
        signal,
        sleep(retryAfterMs ?? backoffMs(retried), undefined, { signal, ref: false }),
      );
    }
  }
}

/** The jitter keeps requests that failed together from being retried together. */
function backoffMs(retried: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** retried, MAX_BACKOFF_MS) * (1 - Math.random() / 4);
}

/** Sends one request and reads the whole answer. The API key is redacted from every error. */
async function exchange(
  endpoint: ModelEndpoint,
  send: Send,
  { dispatcher, timeoutMs, signal }: ExchangeOptions,
  run: RunTask,
): Promise<Outcome> {
  const key = readKey(endpoint);
  const redact = (text: string): string => (key ? text.replaceAll(key, "[key]") : text);
  // The library's own timeout ends with the headers, and would let a body stall for ever.
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), timeoutMs);
  const release = whenAborted(signal, () => stop.abort());
  try {
    const client = clientFor(endpoint, key, { dispatcher, timeoutMs });
    const text = await (await send(client, { signal: stop.signal }).asResponse()).text();
    const parsed = await run(PARSE_ANSWER, text);
    if (parsed === "not JSON")
      return { error: badResponse(endpoint, `an answer that is not JSON: "${quote(redact(text))}"`) };
    if ("fault" in parsed) return { error: badResponse(endpoint, parsed.fault) };
    if (!isErrorBody(parsed.body)) return parsed;
    return { error: badResponse(endpoint, `an error: "${quote(redact(readComplaint(parsed.body).said))}"`) };
  } catch (error) {
    signal.throwIfAborted();
    if (stop.signal.aborted) return { error: timedOut(endpoint, timeoutMs) };
    if (valueAt(error, ["cause", "code"]) === "UND_ERR_RES_EXCEEDED_MAX_SIZE") {
      return { error: badResponse(endpoint, "an answer larger than limits.max_payload_bytes") };
    }
    if (error instanceof APIError && error.status !== undefined) {
      const retryAfterMs = requestedWaitMs(error.headers);
      const { said, isOutOfQuota } = readComplaint(error.error);
      const refusal = { status: error.status, said: redact(said), isOutOfQuota, retryAfterMs };
      return { error: refused(endpoint, refusal), retryAfterMs };
    }
    return { error: unreachable(endpoint, quote(redact(rootCause(error)))) };
  } finally {
    clearTimeout(timer);
    release();
  }
}

/** A gateway that has already sent its headers reports a failure under the status 200. */
function isErrorBody(body: unknown): boolean {
  const has = (key: string): boolean => Boolean(valueAt(body, [key]));
  return !has("choices") && !has("data") && ["error", "message", "detail"].some(has);
}

/** Keeps the whole body of a failure as its `error`, where the library would keep only the member of that name. */
class Client extends OpenAI {
  protected override makeStatusError(
    status: number,
    json: object | undefined,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, json ?? (text ? { message: text } : undefined), text, headers);
  }
}

/** The library takes its defaults, headers among them, from OPENAI_* variables. None may apply. */
function clientFor(
  { baseUrl }: ModelEndpoint,
  key: string | undefined,
  { dispatcher, timeoutMs }: Omit<ExchangeOptions, "signal">,
): OpenAI {
  const headers = {
    accept: "application/json",
    "content-type": "application/json",
    "user-agent": "tenon",
    ...(key && { authorization: `Bearer ${key}` }),
  };
  const send = (url: string, init: RequestInit): unknown =>
    fetch(url, { ...init, headers, dispatcher, redirect: "manual" });
  return new Client({
    baseURL: baseUrl,
    apiKey: "replaced by the headers above",
    fetch: send as ClientOptions["fetch"],
    logLevel: "off",
    timeout: timeoutMs,
    // The library's own waits between retries cannot be cancelled.
    maxRetries: 0,
  });
}

/** The key is read for each request, so that one in a file can be changed without a restart. */
function readKey({ apiKey, keys }: ModelEndpoint): string | undefined {
  if (!apiKey) return undefined;
  try {
    const key = readSecret(apiKey, process.env).trim();
    if (!/^[!-~]+$/.test(key)) throw new Error("the key must be one word of ASCII characters");
    return key;
  } catch (error) {
    throw brokerError("SECRET_UNAVAILABLE", `${keys.apiKey}: ${messageOf(error)}`);
  }
}

/** Retry-After holds seconds or a date. OpenAI adds a header in milliseconds. */
function requestedWaitMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") || Number.NaN;
  const readings = [
    Number(headers?.get("retry-after-ms") || Number.NaN),
    Number(after) * 1000,
    Date.parse(String(after)) - Date.now(),
  ];
  const waitMs = readings.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, waitMs);
}
