import type { DescMethod } from "@bufbuild/protobuf";
import type { ServerDuplexStream, ServerUnaryCall, sendUnaryData, UntypedHandleCall } from "@grpc/grpc-js";
import type { Logger } from "pino";
import { TenonError } from "#sdk/errors";
import { methodDefinition } from "#sdk/wire/method";
import { toStatus } from "#sdk/wire/status";
import { asBrokerError, cancelled } from "../../base/errors.js";
import { unlessAborted, whenAborted } from "../../base/waiting.js";
import type { Link } from "../../plugins/runtime/link.js";
import { cutShortBy } from "../../policy/access/credentials.js";
import type { Principal } from "../../policy/access/principal.js";
import type { RateLimits } from "../../policy/access/rate-limits.js";
import type { Audit } from "../../policy/audit/audit.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Refusals } from "../../tools/refusals.js";
import type { RpcContext, Rule } from "../service.js";
import { attemptOf, audited, type Run } from "./audited.js";
import {
  type Authenticate,
  actingFor,
  authorize,
  header,
  type Identity,
  openCall,
} from "./authentication.js";
import type { Received } from "./messages.js";
import type { OpenRequests } from "./open-requests.js";
import { sender } from "./sender.js";

type Unary = ServerUnaryCall<Received, unknown>;
type Stream = ServerDuplexStream<unknown, unknown>;

export interface RpcParts {
  readonly authenticate: Authenticate;
  readonly rates: RateLimits;
  readonly log: Logger;
  readonly audit: Audit;
  readonly refusals: Refusals;
}

/** Wraps a handler in what every RPC needs: who is it, may they, and how it ends. */
export function handleRpc(
  method: DescMethod,
  { needs, run }: { needs: Rule; run: unknown },
  { rates, authenticate, log, audit, refusals }: RpcParts,
  openRequests: OpenRequests,
): UntypedHandleCall {
  const { responseSerialize: encode, responseStream } = methodDefinition(method);
  const handler = audited(method, needs, run as Run, audit);
  const serve = async (rpc: Unary | Stream): Promise<Buffer | undefined> => {
    let context: Context | undefined;
    try {
      let identity = authenticate(rpc.metadata);
      if (identity instanceof Promise) {
        identity = await identity;
        if (rpc.cancelled) throw cancelled("The caller left");
      }
      context = new Context(rpc, identity);
      // The Dispatcher counts each call itself, and a plugin can always attach.
      if (needs !== "dispatch" && needs !== "plugin") rates.spend(context.sender);
      authorize(context, needs);
      const revoked = context.principal.token?.revoked;
      revoked?.throwIfAborted();
      const { message, bytes } = "request" in rpc ? rpc.request : { message: rpc, bytes: 0 };
      if (message instanceof TenonError) throw message;
      const unread = openRequests.admit(context.sender.id, rpc, bytes);
      const send = responseStream ? sender(rpc as Stream, encode, unread) : undefined;
      const result = handler(message, context, send);
      const response = await (revoked ? unlessRevoked(revoked, result) : result);
      return responseStream ? undefined : unread.keep(encode(response));
    } catch (thrown) {
      refusals.notice(
        thrown,
        attemptOf(method.name, "request" in rpc && rpc.request.message, context, rpc.getPeer()),
      );
      if (!(thrown instanceof TenonError) && !rpc.cancelled)
        log.error({ err: thrown, rpc: method.name }, "rpc_failed");
      throw toStatus(asBrokerError(thrown));
    } finally {
      context?.release();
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

/** Ends the RPC with the token, whatever its handler is waiting for. The handler hears by its signal. */
function unlessRevoked(revoked: AbortSignal, result: unknown): Promise<unknown> {
  return unlessAborted(revoked, Promise.resolve(result)).catch((error: unknown) =>
    Promise.reject(revoked.aborted ? cutShortBy(revoked) : error),
  );
}

class Context implements RpcContext {
  readonly sender: Principal;
  readonly principal: Principal;
  readonly link: Link | undefined;
  readonly call: OpenCall | undefined;
  readonly deadline: number;
  traceparent: string;
  readonly #rpc: Unary | Stream;
  readonly #revocations: (AbortSignal | undefined)[];
  #abort: AbortController | undefined;
  readonly #releases: (() => void)[] = [];

  constructor(rpc: Unary | Stream, { principal, link, revoked }: Identity) {
    this.sender = principal;
    this.link = link;
    this.call = openCall(link, header(rpc.metadata, "tenon-call"));
    this.principal = actingFor(principal, this.call);
    this.deadline = Number(rpc.getDeadline());
    this.traceparent = header(rpc.metadata, "traceparent") ?? "";
    this.#rpc = rpc;
    // A plugin that acts as its caller depends on both their tokens.
    this.#revocations = [revoked, this.principal === principal ? undefined : this.principal.token?.revoked];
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
    for (const source of [...this.#revocations, this.call?.signal]) {
      if (source) this.#releases.push(whenAborted(source, () => act(source.reason)));
    }
  }

  release(): void {
    for (const release of this.#releases) release();
  }
}
