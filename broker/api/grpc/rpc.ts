import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import type { ServerDuplexStream, ServerUnaryCall, sendUnaryData, UntypedHandleCall } from "@grpc/grpc-js";
import type { Logger } from "pino";
import { type CallToolRequest, CallToolRequestSchema } from "#gen/tools";
import { TenonError } from "#sdk/errors";
import { methodDefinition } from "#sdk/wire/method";
import { toStatus } from "#sdk/wire/status";
import { asBrokerError, callNotOpen, cancelled } from "../../base/errors.js";
import type { Lease } from "../../base/memory-budget.js";
import { whenAborted } from "../../base/waiting.js";
import type { Link } from "../../plugins/runtime/link.js";
import { type Caller, callerFor, newCaller } from "../../policy/access/caller.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import type { OpenCall } from "../../tools/open-call.js";
import { refusedRpc } from "../audited.js";
import { Endpoint, type EndpointDeps } from "../endpoint.js";
import { watcherOf } from "../request-watcher.js";
import type { RpcContext, Send } from "../service.js";
import type { Turns } from "../turns.js";
import { header, type Identity } from "./authentication.js";
import { openRequestOf } from "./intake.js";
import type { Received } from "./messages.js";
import type { OpenRequest } from "./open-requests.js";
import { sender } from "./sender.js";

type Unary = ServerUnaryCall<Received, unknown>;
type Stream = ServerDuplexStream<unknown, unknown>;

type Handler = (input: unknown, context: RpcContext, send?: Send<DescMessage>) => unknown;

export interface RpcDeps extends EndpointDeps {
  readonly log: Logger;
  readonly refusals: Refusals;
}

/** Serves one RPC over gRPC: it hands the request to its endpoint, and encodes the outcome. */
export function handleRpc(
  method: DescMethod,
  handler: unknown,
  deps: RpcDeps,
  turns: Turns,
): UntypedHandleCall {
  const { log, refusals } = deps;
  const { responseSerialize: encode, responseStream } = methodDefinition(method);
  const endpoint = new Endpoint(method, deps);
  const streamOf = (rpc: Stream): unknown => {
    const request = openRequestOf(rpc.metadata);
    if (!responseStream) return messagesOf(rpc, request);
    // Unlike `on`, this does not set the stream flowing before its handler listens.
    return rpc.prependListener("data", () => request.consumed());
  };
  const serve = async (rpc: Unary | Stream): Promise<Buffer | undefined> => {
    let context: Context | undefined;
    const request = openRequestOf(rpc.metadata);
    try {
      const turn = turns.wait(request.identity.principal.id);
      if (turn) await turn;
      request.identity.revoked?.throwIfAborted();
      if (request.isClosed) throw cancelled("The caller left");
      // A tool's call may name its parent in its message instead, so `callerOf` tells of it.
      if (method.input !== CallToolRequestSchema)
        watcherOf(request.identity.link)?.started(method.name, header(rpc.metadata, "tenon-call"));
      const known = new Context(rpc, request);
      context = known;
      endpoint.admit(known.caller);
      const { message, bytes } = "request" in rpc ? rpc.request : { message: streamOf(rpc), bytes: 0 };
      if (message instanceof TenonError) throw message;
      request.beginHandling(bytes);
      const send = responseStream ? sender(rpc as Stream, encode, request) : undefined;
      const response = await endpoint.run(known.caller, message, send, (caller, send) => {
        known.caller = caller;
        return (handler as Handler)(message, known, send);
      });
      return responseStream ? undefined : request.keep(encode(response));
    } catch (thrown) {
      const message = "request" in rpc && rpc.request.message;
      watcherOf(request.identity.link)?.failed(method.name, thrown);
      refusals.notice(thrown, refusedRpc(method.name, message, context?.caller, rpc.getPeer()));
      if (!(thrown instanceof TenonError) && !rpc.cancelled)
        log.error({ err: thrown, rpc: method.name }, "rpc_failed");
      throw toStatus(asBrokerError(thrown));
    } finally {
      context?.release();
      request.handled();
    }
  };
  if (method.methodKind === "unary" || method.methodKind === "client_streaming") {
    return (rpc: Unary, answer: sendUnaryData<unknown>) =>
      void serve(rpc).then((response) => answer(null, response), answer);
  }
  return (rpc: Stream) =>
    void serve(rpc).then(
      () => rpc.end(),
      (status: unknown) => rpc.emit("error", status),
    );
}

/** Each message counts as in memory until the next is asked for. */
async function* messagesOf(rpc: Stream, request: OpenRequest): AsyncGenerator<unknown> {
  // The stream has to outlive its requests, to carry the answer.
  for await (const message of rpc.iterator({ destroyOnReturn: false })) {
    yield message;
    request.consumed();
  }
}

class Context implements RpcContext {
  caller: Caller;
  readonly link: Link | undefined;
  readonly memory: Lease;
  readonly #rpc: Unary | Stream;
  readonly #identity: Identity;
  readonly #call: OpenCall | undefined;
  #abort: AbortController | undefined;
  readonly #releases: (() => void)[] = [];

  constructor(rpc: Unary | Stream, { identity, held }: OpenRequest) {
    this.memory = held;
    this.link = identity.link;
    this.#rpc = rpc;
    this.#identity = identity;
    this.#call = this.#openCall(header(rpc.metadata, "tenon-call"));
    this.caller = this.#callerFor(this.#call, "");
  }

  callerOf({ parentCallId, traceparent }: Pick<CallToolRequest, "parentCallId" | "traceparent">): Caller {
    watcherOf(this.link)?.started("CallTool", parentCallId || header(this.#rpc.metadata, "tenon-call"));
    if (!parentCallId && !traceparent) return this.caller;
    return this.#callerFor(this.#openCall(parentCallId) ?? this.#call, traceparent);
  }

  #callerFor(call: OpenCall | undefined, traceparent: string): Caller {
    const { principal } = this.#identity;
    const envelope = {
      deadline: Number(this.#rpc.getDeadline()),
      traceparent: traceparent || header(this.#rpc.metadata, "traceparent"),
    };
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
    const cancel = (): void => act(cancelled("The caller left"));
    if (this.#rpc.cancelled) cancel();
    this.#rpc.on("cancelled", cancel);
    this.#releases.push(() => this.#rpc.off("cancelled", cancel));
    // A plugin that acts as its caller depends on both their tokens.
    const borrowed = this.#call && this.caller.principal.token?.revoked;
    for (const source of [this.#identity.revoked, borrowed, this.#call?.signal]) {
      if (source) this.#releases.push(whenAborted(source, () => act(source.reason)));
    }
  }

  release(): void {
    for (const release of this.#releases) release();
  }
}
