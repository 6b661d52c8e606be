import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { type CallToolRequest, CallToolRequestSchema } from "#gen/tools";
import { TenonError } from "#sdk/errors";
import { asBrokerError, callNotOpen, cancelled } from "../base/errors.js";
import type { Lease } from "../base/memory-budget.js";
import { whenAborted } from "../base/waiting.js";
import type { Link } from "../plugins/runtime/link.js";
import { type Caller, callerFor, newCaller } from "../policy/access/caller.js";
import type { Refusals } from "../policy/audit/refusals.js";
import type { OpenCall } from "../tools/open-call.js";
import { refusedRpc } from "./audited.js";
import { Endpoint, type EndpointDeps } from "./endpoint.js";
import type { OpenRequest } from "./open-requests.js";
import { watcherOf } from "./request-watcher.js";
import type { RpcContext, Send } from "./service.js";
import type { Turns } from "./turns.js";

export interface RpcDeps extends EndpointDeps {
  readonly log: Logger;
  readonly refusals: Refusals;
}

/** A request as it came. `message` is an error for bytes that are not the method's input. */
export interface Received {
  /** For a stream of requests, the stream. */
  readonly message: unknown;
  readonly bytes: number;
}

/** One RPC, as its transport hands it over. */
export interface Exchange {
  readonly request: OpenRequest;
  readonly received: Received;
  /** Only for a stream of responses. */
  readonly send: Send<DescMessage> | undefined;
  /** In epoch milliseconds, or Infinity. */
  readonly deadline: number;
  /** HOST:PORT, over TCP. */
  readonly peer: string;
  header(name: string): string | undefined;
}

type Handler = (input: unknown, context: RpcContext, send?: Send<DescMessage>) => unknown;

/** Throws the RPC's failure, always as a TenonError. */
export type ServeRpc<Answer> = (exchange: Exchange) => Promise<Answer>;

/** Serves one method for any transport. `answer` puts what the handler gives in the form that the transport sends. */
export function rpcServer<Answer>(
  method: DescMethod,
  handler: unknown,
  answer: (response: unknown, request: OpenRequest) => Answer,
  deps: RpcDeps & { readonly turns: Turns },
): ServeRpc<Answer> {
  const { log, refusals, turns } = deps;
  const endpoint = new Endpoint(method, deps);
  return async (exchange) => {
    let context: Context | undefined;
    const { request, received } = exchange;
    const { message } = received;
    const watcher = watcherOf(request.identity.link);
    try {
      const turn = turns.wait(request.identity.principal.id);
      if (turn) await turn;
      request.identity.revoked?.throwIfAborted();
      if (request.isClosed) throw cancelled("The caller left");
      // A tool's call may name its parent in its message instead, so `callerOf` tells of it.
      if (method.input !== CallToolRequestSchema)
        watcher?.started(method.name, exchange.header("tenon-call"));
      const known = new Context(exchange);
      context = known;
      endpoint.admit(known.caller);
      if (message instanceof TenonError) throw message;
      request.beginHandling(received.bytes);
      const response = await endpoint.run(known.caller, message, exchange.send, (caller, send) => {
        known.caller = caller;
        return (handler as Handler)(message, known, send);
      });
      return answer(response, request);
    } catch (thrown) {
      watcher?.failed(method.name, thrown);
      refusals.notice(thrown, refusedRpc(method.name, message, context?.caller, exchange.peer));
      if (!(thrown instanceof TenonError) && !request.isClosed)
        log.error({ err: thrown, rpc: method.name }, "rpc_failed");
      throw asBrokerError(thrown);
    } finally {
      context?.release();
      request.handled();
    }
  };
}

class Context implements RpcContext {
  caller: Caller;
  readonly link: Link | undefined;
  readonly memory: Lease;
  readonly #exchange: Exchange;
  readonly #call: OpenCall | undefined;
  #abort: AbortController | undefined;
  readonly #releases: (() => void)[] = [];

  constructor(exchange: Exchange) {
    this.memory = exchange.request.held;
    this.link = exchange.request.identity.link;
    this.#exchange = exchange;
    this.#call = this.#openCall(exchange.header("tenon-call"));
    this.caller = this.#callerFor(this.#call, "");
  }

  header(name: string): string | undefined {
    return this.#exchange.header(name);
  }

  callerOf({
    parentCallId,
    traceparent,
  }: Partial<Pick<CallToolRequest, "parentCallId" | "traceparent">>): Caller {
    watcherOf(this.link)?.started("CallTool", parentCallId || this.header("tenon-call"));
    if (!parentCallId && !traceparent) return this.caller;
    return this.#callerFor(this.#openCall(parentCallId) ?? this.#call, traceparent);
  }

  #callerFor(call: OpenCall | undefined, traceparent: string | undefined): Caller {
    const { request, deadline } = this.#exchange;
    const { principal } = request.identity;
    const envelope = { deadline, traceparent: traceparent || this.header("traceparent") };
    return call ? callerFor(principal, call, envelope) : newCaller(principal, envelope);
  }

  #openCall(callId: string | undefined): OpenCall | undefined {
    if (!callId) return undefined;
    const call = this.link?.callFor(callId);
    if (call) return call;
    throw callNotOpen();
  }

  /** Made on first use, since most RPCs are too quick to need one. */
  get signal(): AbortSignal {
    if (this.#abort) return this.#abort.signal;
    const abort = new AbortController();
    this.#abort = abort;
    this.onAbort((reason) => abort.abort(reason));
    return abort.signal;
  }

  onAbort(act: (reason: unknown) => void): void {
    const { request } = this.#exchange;
    request.whenLeft(() => act(cancelled("The caller left")));
    // A plugin that acts as its caller depends on both their tokens.
    const borrowed = this.#call && this.caller.principal.token?.revoked;
    for (const source of [request.identity.revoked, borrowed, this.#call?.signal]) {
      if (source) this.#releases.push(whenAborted(source, () => act(source.reason)));
    }
  }

  release(): void {
    for (const release of this.#releases) release();
  }
}
