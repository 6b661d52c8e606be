import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  type FetchLike,
  isInputRequiredResult,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import { Code, type Health, type PluginContext, TenonError, type ToolContext } from "tenon-sdk";
import { connect, LISTS, NO_TIMEOUT } from "./connect.js";
import { causeOf, explain, statusOf } from "./failures.js";
import { fetchFor } from "./fetch.js";
import { askCaller, Questions } from "./questions.js";
import { StdioTransport } from "./stdio.js";
import type { Target } from "./target.js";
import { asSent, type JsonObject } from "./transport.js";

interface Session {
  readonly client: Client;
  requests: number;
  /** It takes no more requests, and is closed after its last. */
  isRetired: boolean;
}

export interface Request {
  readonly method: string;
  readonly params?: JsonObject;
  /** For `tools/call`: its schema says which arguments go in headers too. */
  readonly tool?: Pick<Tool, "name" | "inputSchema">;
}

interface Bounds {
  readonly deadlineMs: number;
  readonly signal?: AbortSignal;
}

const PROBE_MS = 1500;
const MAX_SENDS = 5;
const MAX_ROUNDS = 20;
const ROUND_PAUSE_MS = 250;
/** What a proxy answers for a server that is not there. */
const GATEWAY_FAILURES = [502, 503, 504];

/**
 * The way to one server. A remote one gets a new session whenever it needs one, and is left alone for as long as it asks.
 * When a local one ends, so does this process, and the broker starts another.
 */
export class Connection {
  readonly #target: Target;
  readonly #context: PluginContext;
  readonly #onListChanged: () => void;
  readonly #questions = new Questions();
  #fetch: Promise<FetchLike> | undefined;
  #opening: Promise<Session> | undefined;
  #session: Session | undefined;
  #pausedUntilMs = 0;
  #wasConnected = false;
  #isClosed = false;

  constructor(target: Target, context: PluginContext, onListChanged: () => void) {
    this.#target = target;
    this.#context = context;
    this.#onListChanged = onListChanged;
  }

  /** What the server said of itself in the handshake. */
  describe(): Promise<{ capabilities: JsonObject; instructions: string | undefined }> {
    return this.#inSession({ deadlineMs: Infinity }, async (client) => ({
      capabilities: { ...client.getServerCapabilities() },
      instructions: client.getInstructions(),
    }));
  }

  /** For a request of the mount's own. */
  async list(request: Request, timeoutMs: number): Promise<JsonObject> {
    const bounds = { deadlineMs: Date.now() + timeoutMs };
    return asSent(await this.#inSession(bounds, (client) => send(client, request, { timeout: timeoutMs })));
  }

  /** For a caller's request. The server's questions go to that caller. */
  async call(request: Request, call: ToolContext): Promise<JsonObject> {
    const { signal, traceparent, progress, timeoutMs } = call;
    const options: RequestOptions = {
      ...NO_TIMEOUT,
      signal,
      allowInputRequired: true,
      onprogress: (step) => progress(step.progress, step.total, step.message),
    };
    let answers = {};
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const params = { ...request.params, ...answers, ...(traceparent && { _meta: { traceparent } }) };
      const result = await this.#inSession({ deadlineMs: Date.now() + timeoutMs, signal }, (client) => {
        const sending = (): Promise<object> => send(client, { ...request, params }, options);
        if (client.getProtocolEra() === "modern") return sending();
        return this.#questions.during(
          call,
          client.transport instanceof StreamableHTTPClientTransport,
          sending,
        );
      });
      if (!isInputRequiredResult(result)) return asSent(result);
      const { inputRequests = {}, requestState } = result;
      answers = { inputResponses: await answerAll(inputRequests, call), requestState };
    }
    throw new TenonError(Code.Aborted, `The MCP server still had questions after ${MAX_ROUNDS} rounds`);
  }

  async health(): Promise<Health> {
    // A server that has asked for a pause is there.
    const silence = `The MCP server did not answer within ${PROBE_MS} ms`;
    const message =
      Date.now() < this.#pausedUntilMs
        ? undefined
        : await Promise.race([this.#probe(silence), sleep(PROBE_MS, silence)]);
    const client = this.#session?.client;
    const details = {
      server: client?.getServerVersion(),
      revision: client?.getNegotiatedProtocolVersion(),
      pid: client?.transport instanceof StdioTransport ? client.transport.pid : undefined,
    };
    return { healthy: message === undefined, message, details };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#session) await end(this.#session.client);
  }

  /** A request that the server refused before it began is sent again: after the pause, or in a new session. */
  async #inSession<Result>(bounds: Bounds, request: (client: Client) => Promise<Result>): Promise<Result> {
    for (let sends = 1; ; sends++) {
      await this.#pause(bounds);
      let session: Session | undefined;
      try {
        session = await this.#open();
        session.requests++;
        return await request(session.client);
      } catch (error) {
        const hasEnded = session && hasLostSession(session.client, error);
        if (session && hasEnded) this.#retire(session);
        const isPaused = statusOf(error) === 429 && Date.now() < this.#pausedUntilMs;
        if (sends === MAX_SENDS || !(hasEnded || isPaused)) throw error;
      } finally {
        if (session && --session.requests === 0 && session.isRetired) void end(session.client);
      }
    }
  }

  async #pause({ deadlineMs, signal }: Bounds): Promise<void> {
    while (Date.now() < this.#pausedUntilMs) {
      const waitMs = this.#pausedUntilMs - Date.now();
      if (this.#pausedUntilMs > deadlineMs) {
        const message = `The MCP server is limiting its rate, and takes no request for ${Math.ceil(waitMs / 1000)} s`;
        throw new TenonError(Code.ResourceExhausted, message);
      }
      await sleep(Math.min(waitMs, NO_TIMEOUT.timeout), undefined, { signal });
    }
  }

  /** Gives what is wrong with the server, if anything. It costs no running call its answer. */
  async #probe(silence: string): Promise<string | undefined> {
    let session: Session | undefined;
    try {
      session = await this.#open();
      const { client } = session;
      const options = { timeout: PROBE_MS };
      await (client.getProtocolEra() === "modern" ? client.discover(options) : client.ping(options));
      return undefined;
    } catch (error) {
      const status = statusOf(error);
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) return silence;
      if (causeOf(error, TenonError) || status === 401 || status === 403) return explain(error);
      if (status === 429) return undefined;
      const isGone = !session || error instanceof TypeError || GATEWAY_FAILURES.includes(status ?? 0);
      // Any other answer shows that it is there, since some servers do not know what a ping is.
      if (session && (error instanceof TypeError || hasLostSession(session.client, error)))
        this.#retire(session);
      return isGone && !(session && error instanceof ProtocolError)
        ? `The MCP server is gone: ${explain(error)}`
        : undefined;
    }
  }

  async #open(): Promise<Session> {
    if (this.#session) return this.#session;
    this.#opening ??= this.#connect().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #connect(): Promise<Session> {
    const target = this.#target;
    const { log } = this.#context;
    if ("url" in target) {
      this.#fetch ??= fetchFor(target, this.#context, (pauseMs) => {
        this.#pausedUntilMs = Math.max(this.#pausedUntilMs, Date.now() + pauseMs);
      });
    }
    const client = await connect(target, {
      fetch: await this.#fetch,
      onListChanged: this.#onListChanged,
      onElicit: (params, signal) => this.#questions.ask(params, signal),
    });
    const session = { client, requests: 0, isRetired: false };
    client.onerror = (error) => {
      if (this.#isClosed || session.isRetired) return;
      // The older transport has one stream for all answers, and its session ends with that.
      if (error instanceof SseError) void client.close();
      if (statusOf(error) === undefined) log.warn("MCP: %s", explain(error));
    };
    client.onclose = () => {
      if ("url" in target || this.#isClosed) return this.#retire(session);
      log.error("The MCP server is gone: the connection was closed");
      process.exit(1);
    };
    this.#session = session;
    if (this.#wasConnected) this.#onListChanged();
    this.#wasConnected = true;
    void this.#keepListening(session);
    return session;
  }

  #retire(session: Session): void {
    if (session.isRetired) return;
    session.isRetired = true;
    if (this.#session === session) this.#session = undefined;
    if (session.requests === 0) void end(session.client);
  }

  /** From the 2026 revision on, changes come on a subscription, which a server or a proxy may end. */
  async #keepListening(session: Session): Promise<void> {
    let closed: Promise<unknown> | undefined = session.client.autoOpenedSubscription?.closed;
    while (closed) {
      await closed;
      await sleep(Math.min(Math.max(PROBE_MS, this.#pausedUntilMs - Date.now()), NO_TIMEOUT.timeout));
      if (session.isRetired) return;
      try {
        ({ closed } = await session.client.listen(LISTS));
        this.#onListChanged();
      } catch {
        closed = sleep(PROBE_MS);
      }
    }
  }
}

function send(client: Client, { method, params, tool }: Request, options: RequestOptions): Promise<object> {
  if (tool) return client.callTool({ ...params, name: tool.name }, { ...options, toolDefinition: tool });
  return client.request({ method, params } as never, options);
}

async function answerAll(
  requests: Record<string, { method: string; params?: unknown }>,
  call: ToolContext,
): Promise<JsonObject> {
  const entries = Object.entries(requests);
  // A server that asks for nothing wants to be asked again later.
  if (entries.length === 0) await sleep(ROUND_PAUSE_MS, undefined, { signal: call.signal });
  const other = entries.find(([, { method }]) => method !== "elicitation/create");
  if (other)
    throw new TenonError(
      Code.Unimplemented,
      `The MCP server asks for ${other[1].method}, which is not offered`,
    );
  const answers = entries.map(async ([name, { params }]) => [
    name,
    await askCaller(call, name.slice(0, 128), params),
  ]);
  return Object.fromEntries(await Promise.all(answers));
}

/** The protocol says 404, and many servers say 400 with some words. */
function hasLostSession({ transport }: Client, error: unknown): boolean {
  if (!(transport instanceof SSEClientTransport) && transport?.sessionId === undefined) return false;
  const status = statusOf(error);
  return status === 404 || (status === 400 && /session|not initialized/i.test(explain(error)));
}

async function end(client: Client): Promise<void> {
  const { transport } = client;
  if (transport instanceof StreamableHTTPClientTransport)
    await Promise.race([transport.terminateSession().catch(() => {}), sleep(PROBE_MS)]);
  await client.close().catch(() => {});
}
