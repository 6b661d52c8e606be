import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { Agent } from "undici";
import type { Limits } from "../base/config/limits.js";
import type { Endpoint, LlmSettings } from "../base/config/llm.js";
import { brokerError } from "../base/errors.js";
import { unlessAborted } from "../base/waiting.js";
import { exchange, type Send } from "./exchange.js";

const RETRIED = ["MODEL_RATE_LIMITED", "MODEL_SERVER_ERROR", "MODEL_UNREACHABLE"];
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 8000;

/** Sends requests to model servers, a few at a time, and again when that may help. */
export class Transport {
  readonly #settings: LlmSettings;
  readonly #limits: Limits;
  readonly #dispatcher: Agent;
  /** By base URL, so that a slow server holds up no other. */
  readonly #queues = new Map<string, PQueue>();

  constructor(settings: LlmSettings, limits: Limits) {
    this.#settings = settings;
    this.#limits = limits;
    // Left on, these two timeouts would cut llm.timeout to five minutes.
    this.#dispatcher = new Agent({
      headersTimeout: 0,
      bodyTimeout: 0,
      maxResponseSize: limits.maxPayloadBytes,
    });
  }

  /** The answer's parsed body. Of the requests that wait, those of a higher priority go first. */
  async request(
    endpoint: Endpoint,
    send: Send,
    { signal, priority }: { signal: AbortSignal; priority: number },
  ): Promise<unknown> {
    const queue =
      this.#queues.get(endpoint.baseUrl) ?? new PQueue({ concurrency: this.#settings.concurrency });
    this.#queues.set(endpoint.baseUrl, queue);
    const isFull = queue.pending >= queue.concurrency && queue.size >= this.#limits.maxWaitingCalls;
    if (isFull) {
      throw brokerError(
        "MODEL_BUSY",
        `${queue.size} requests are waiting for the model server already (limits.max_waiting_calls)`,
      );
    }
    return queue.add(() => this.#attempts(endpoint, send, signal), { signal, priority });
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  /** The slot is kept between attempts, so that a server that asks for a pause gets one. */
  async #attempts(endpoint: Endpoint, send: Send, signal: AbortSignal): Promise<unknown> {
    const { retries, timeoutMs } = this.#settings;
    for (let retried = 0; ; retried++) {
      const outcome = await exchange(endpoint, send, { dispatcher: this.#dispatcher, timeoutMs, signal });
      if ("body" in outcome) return outcome.body;
      const { error, retryAfterMs } = outcome;
      if (retried === retries || !RETRIED.includes(error.reason) || (retryAfterMs ?? 0) > timeoutMs)
        throw error;
      await unlessAborted(
        signal,
        sleep(retryAfterMs ?? backoffMs(retried), undefined, { signal, ref: false }),
      );
    }
  }
}

/** Varied, so that requests that failed together do not return together. */
function backoffMs(retried: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** retried, MAX_BACKOFF_MS) * (1 - Math.random() / 4);
}
