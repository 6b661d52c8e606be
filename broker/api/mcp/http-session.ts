import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type {
  JSONRPCMessage,
  MessageExtraInfo,
  RequestId,
  Transport,
  TransportSendOptions,
} from "@modelcontextprotocol/server";
import { INVALID_REQUEST, Refusal, sendEvent, sendJson, startEvents } from "./http-messages.js";

/** One POST, and the requests in it that have no answer yet. */
interface Exchange {
  readonly response: ServerResponse;
  readonly waiting: Set<RequestId>;
}

/**
 * The session of a 2025 client. The SDK's own transport answers either always with a stream or always
 * with JSON, which drops progress, and never ends the response to a cancelled request. This one answers
 * with JSON unless something has to be sent ahead of the result.
 */
export class HttpSession implements Transport {
  readonly sessionId = randomUUID();
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly #exchanges = new Map<RequestId, Exchange>();
  readonly #expiry: NodeJS.Timeout;
  readonly #onEnd: () => void;
  /** The GET stream, for what belongs to no request. */
  #events: ServerResponse | undefined;
  /** List changes that came while there was no such stream, by method. */
  readonly #missed = new Map<string, JSONRPCMessage>();
  #closed = false;

  constructor(idleTimeoutMs: number, onEnd: () => void) {
    this.#onEnd = onEnd;
    this.#expiry = setTimeout(() => (this.isIdle ? this.close() : this.#expiry.refresh()), idleTimeoutMs);
  }

  get isIdle(): boolean {
    return this.#exchanges.size === 0 && !this.#events;
  }

  async start(): Promise<void> {}

  post(messages: readonly JSONRPCMessage[], response: ServerResponse): void {
    this.#expiry.refresh();
    const ids = messages.flatMap((message) => ("method" in message && "id" in message ? [message.id] : []));
    const exchange = { response, waiting: new Set(ids) };
    if (exchange.waiting.size < ids.length || ids.some((id) => this.#exchanges.has(id))) {
      throw new Refusal(400, "A request with this id is still open", { code: INVALID_REQUEST });
    }
    for (const id of ids) this.#exchanges.set(id, exchange);
    if (ids.length === 0) response.writeHead(202).end();
    else if (messages.length > 1) startEvents(response);
    // Streams cannot be resumed, so nobody could get the result.
    response.once("close", () => {
      for (const requestId of exchange.waiting) {
        this.#receive({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
      }
    });
    const extra = traceHeaderOf(response.req);
    for (const message of messages) this.#receive(message, extra);
  }

  /** A newer stream replaces the older, whose client may have vanished without a word. */
  listen(response: ServerResponse): void {
    this.#events?.end();
    this.#events = response;
    response.once("close", () => {
      if (this.#events !== response) return;
      this.#events = undefined;
      this.#expiry.refresh();
    });
    startEvents(response);
    response.flushHeaders();
    for (const message of this.#missed.values()) sendEvent(response, message);
    this.#missed.clear();
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message)) return this.#settle(message.id, message);
    if (options?.relatedRequestId === undefined) {
      if (this.#events) sendEvent(this.#events, message);
      else this.#missed.set(message.method, message);
      return;
    }
    const response = this.#exchanges.get(options.relatedRequestId)?.response;
    // Progress is not worth keeping for a client that has stopped reading.
    if (!response || (response.writableNeedDrain && !("id" in message))) return;
    if (!response.headersSent) startEvents(response);
    sendEvent(response, message);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#expiry);
    for (const id of this.#exchanges.keys()) {
      this.#settle(id, { jsonrpc: "2.0", id, error: { code: -32_000, message: "The session has ended" } });
    }
    this.#events?.end();
    this.#events = undefined;
    this.#onEnd();
    this.onclose?.();
  }

  #receive(message: JSONRPCMessage, extra?: MessageExtraInfo): void {
    this.onmessage?.(message, extra);
    if ("method" in message && message.method === "notifications/cancelled") {
      this.#settle(message.params?.requestId as RequestId | undefined, undefined);
    }
  }

  /** A cancelled request has no answer. */
  #settle(id: RequestId | undefined, answer: JSONRPCMessage | undefined): void {
    const exchange = id === undefined ? undefined : this.#exchanges.get(id);
    if (id === undefined || !exchange) return;
    const { response, waiting } = exchange;
    this.#exchanges.delete(id);
    waiting.delete(id);
    this.#expiry.refresh();
    if (response.destroyed || response.writableEnded) return;
    if (answer && !response.headersSent) {
      sendJson(response, 200, answer);
      return;
    }
    if (!response.headersSent) startEvents(response);
    if (answer) sendEvent(response, answer);
    if (waiting.size === 0) response.end();
  }
}

/** Handlers read no other header, and a Request is too costly to make for every message. */
function traceHeaderOf({ headers: { traceparent } }: IncomingMessage): MessageExtraInfo | undefined {
  if (typeof traceparent !== "string") return undefined;
  return { request: new Request("http://localhost/mcp", { headers: { traceparent } }) };
}
