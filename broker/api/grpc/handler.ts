import type { DescMethod } from "@bufbuild/protobuf";
import type { ServerDuplexStream, ServerUnaryCall, sendUnaryData, UntypedHandleCall } from "@grpc/grpc-js";
import { methodDefinition } from "#sdk/wire/method";
import { toStatus } from "#sdk/wire/status";
import type { OpenRequest } from "../open-requests.js";
import { type Exchange, type Received, type RpcDeps, rpcServer } from "../rpc.js";
import { sender } from "../sender.js";
import type { Turns } from "../turns.js";
import { header } from "./authentication.js";
import { openRequestOf } from "./intake.js";

type Unary = ServerUnaryCall<Received, unknown>;
type Stream = ServerDuplexStream<unknown, unknown>;
type Encode = (response: unknown) => Buffer;

/** The function with which grpc-js serves one method. */
export function grpcHandler(
  method: DescMethod,
  handler: unknown,
  deps: RpcDeps & { readonly turns: Turns },
  encode: Encode = methodDefinition(method).responseSerialize,
): UntypedHandleCall {
  if (method.methodKind === "unary" || method.methodKind === "client_streaming") {
    const serve = rpcServer(method, handler, (response, request) => request.keep(encode(response)), deps);
    return (rpc: Unary, answer: sendUnaryData<unknown>) =>
      void serve(new GrpcExchange(rpc)).then(
        (response) => answer(null, response),
        (error) => answer(toStatus(error)),
      );
  }
  const serve = rpcServer(method, handler, () => {}, deps);
  return (rpc: Stream) =>
    void serve(new GrpcExchange(rpc, encode)).then(
      () => rpc.end(),
      (error) => rpc.emit("error", toStatus(error)),
    );
}

class GrpcExchange implements Exchange {
  readonly request: OpenRequest;
  readonly received: Received;
  readonly send: Exchange["send"];
  readonly #rpc: Unary | Stream;

  /** `encodeEach` is given for a stream of responses. */
  constructor(rpc: Unary | Stream, encodeEach?: Encode) {
    const request = openRequestOf(rpc.metadata);
    this.#rpc = rpc;
    this.request = request;
    this.send = encodeEach && sender(rpc as Stream, encodeEach, request);
    if ("request" in rpc) this.received = rpc.request;
    // Unlike `on`, this does not set the stream flowing before its handler listens.
    else if (encodeEach)
      this.received = { message: rpc.prependListener("data", () => request.consumed()), bytes: 0 };
    // The stream has to outlive its requests, to carry the answer.
    else this.received = { message: request.consuming(rpc.iterator({ destroyOnReturn: false })), bytes: 0 };
  }

  get deadline(): number {
    return Number(this.#rpc.getDeadline());
  }

  get peer(): string {
    return this.#rpc.getPeer();
  }

  header(name: string): string | undefined {
    return header(this.#rpc.metadata, name);
  }
}
