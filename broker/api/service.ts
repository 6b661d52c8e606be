import type { Readable } from "node:stream";
import type { DescMessage, DescService, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { CallToolRequest } from "#gen/tools";
import type { TenonError } from "#sdk/errors";
import type { Lease } from "../base/memory-budget.js";
import type { Link } from "../plugins/runtime/link.js";
import type { Caller } from "../policy/access/caller.js";

/** What a handler knows of its request besides the message. */
export interface RpcContext {
  readonly caller: Caller;
  /** The caller of one tool call, whose own fields win over the metadata of its RPC. */
  callerOf(request: Partial<Pick<CallToolRequest, "parentCallId" | "traceparent">>): Caller;
  /** From gRPC's metadata, or from the headers of HTTP. */
  header(name: string): string | undefined;
  /** Aborted when the peer cancels, its token is revoked, or the call that it was made for fails. */
  readonly signal: AbortSignal;
  /** Acts for each cause that would abort `signal`, and spares the cost of making one. */
  onAbort(act: (reason: unknown) => void): void;
  /** For what the handler of a stream keeps of its messages. It is released when the RPC ends. */
  readonly memory: Lease;
  /** The Attach stream of a caller that is a plugin. */
  readonly link: Link | undefined;
}

export interface Send<Output extends DescMessage> {
  /** Sends one message. The promise settles when the peer has room for more, or is gone. */
  (response: MessageInitShape<Output>): Promise<void>;
  /** For what a newer message outdates, such as progress: it is dropped while the peer is far behind. */
  ifKeepingUp(response: MessageInitShape<Output>): void;
  isBehind(): boolean;
  /** Why so many more bytes cannot be kept, if the peer has left too much unread, here or in other RPCs. */
  refusal(bytes: number): TenonError | undefined;
}

/** The RPC ends when the handler's promise settles, with whatever it threw as the status. */
type Handler<Method> = Method extends {
  methodKind: infer Kind;
  input: infer Input extends DescMessage;
  output: infer Output extends DescMessage;
}
  ? Kind extends "unary"
    ? (
        request: MessageShape<Input>,
        context: RpcContext,
      ) => MessageInitShape<Output> | Promise<MessageInitShape<Output>>
    : Kind extends "server_streaming"
      ? (request: MessageShape<Input>, context: RpcContext, send: Send<Output>) => Promise<void>
      : Kind extends "client_streaming"
        ? (
            requests: AsyncIterator<MessageShape<Input>>,
            context: RpcContext,
          ) => Promise<MessageInitShape<Output>>
        : (requests: Readable, context: RpcContext, send: Send<Output>) => Promise<void>
  : never;

export type Rpcs<Service extends DescService> = {
  [Name in keyof Service["method"]]: Handler<Service["method"][Name]>;
};

export interface Implementation {
  readonly service: DescService;
  readonly rpcs: Readonly<Record<string, unknown>>;
}

export function implement<Service extends DescService>(
  service: Service,
  rpcs: Rpcs<Service>,
): Implementation {
  return { service, rpcs };
}
