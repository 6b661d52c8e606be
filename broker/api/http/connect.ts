// The services over Connect and gRPC-Web. The library speaks the protocols, and `rpcServer` does all else.
import { on, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable, Writable } from "node:stream";
import type { DescMethod } from "@bufbuild/protobuf";
import {
  type Code,
  ConnectError,
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
} from "@connectrpc/connect";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import { FailureSchema } from "#gen/tools";
import { messageOf, TenonError, toFailure } from "#sdk/errors";
import { codecFor } from "#sdk/wire/codec";
import { invalidRequest, tooLarge } from "../../base/errors.js";
import { hasMoreItems } from "../../base/json/scan.js";
import { unlessAborted } from "../../base/waiting.js";
import { maxMessageBytes } from "../open-requests.js";
import { rpcServer } from "../rpc.js";
import { sender } from "../sender.js";
import type { Implementation } from "../service.js";
import { MAX_MESSAGES, scanMessage } from "../wire-scan.js";
import { PREFIX_BYTES, readBody, readEnvelopes } from "./body.js";
import type { HttpExchange, Intake, IntakeDeps } from "./intake.js";

export type ConnectRoute = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

const EXCHANGE = createContextKey<HttpExchange | ConnectError | undefined>(undefined);
/** Every other content type of the two protocols puts each message in an envelope. */
const BARE_MESSAGE = /^application\/(json|proto)\b/i;

/** By path. */
export function connectRoutes(
  services: readonly Implementation[],
  intake: Intake,
  deps: IntakeDeps,
): Map<string, ConnectRoute> {
  // gRPC itself needs HTTP/2. Compression would hide a message's size from the memory budget.
  const router = createConnectRouter({
    grpc: false,
    acceptCompression: [],
    jsonOptions: { ignoreUnknownFields: false },
  });
  for (const { service, rpcs } of services) {
    for (const method of service.methods)
      router.rpc(method, implementation(method, rpcs[method.localName], deps) as never);
  }
  const routes = router.handlers.map((handler): [string, ConnectRoute] => [
    handler.requestPath,
    async (request, response) => {
      const taken = await intake.take(handler.method.name, response).catch(toConnectError);
      const values = createContextValues().set(EXCHANGE, taken);
      const answer = await handler({
        ...universalRequestFromNodeRequest(request, response, undefined, values),
        body: bodyOf(request, taken, handler.method, deps),
        // The library would refuse a Pipeline on HTTP/1.1, over which Node can read while it writes.
        httpVersion: "2.0",
      });
      // It fails only if the client has gone.
      await universalResponseToNodeResponse(answer, response).catch(() => response.destroy());
    },
  ]);
  return new Map(routes);
}

/** The library answers an error of the body in the client's protocol, so a refusal of the headers is thrown here. */
async function* bodyOf(
  request: IncomingMessage,
  exchange: HttpExchange | ConnectError,
  { input }: DescMethod,
  { limits, turns }: IntakeDeps,
): AsyncGenerator<Uint8Array> {
  if (exchange instanceof ConnectError) throw exchange;
  const maxBytes = maxMessageBytes(limits);
  const contentType = request.headers["content-type"] ?? "";
  const isBare = BARE_MESSAGE.test(contentType);
  const reserve = (bytes: number): Promise<void> | undefined => exchange.request.reserve(bytes);
  try {
    const frames = isBare
      ? [await readBody(request, maxBytes, reserve)]
      : readEnvelopes(request, maxBytes, reserve);
    for await (const frame of frames) {
      await turns.wait(exchange.request.identity.principal.id);
      const message = frame.subarray(isBare ? 0 : PREFIX_BYTES);
      if (!/json/i.test(contentType)) scanMessage(input, message);
      else if (hasMoreItems(message.toString("latin1"), MAX_MESSAGES))
        throw tooLarge(`A message in JSON may hold ${MAX_MESSAGES} values, and this has more`);
      exchange.received = { message: undefined, bytes: message.length };
      yield frame;
    }
  } catch (error) {
    throw toConnectError(
      error instanceof TenonError
        ? error
        : invalidRequest(`The request is not a ${input.typeName}: ${messageOf(error)}`),
    );
  }
}

/** A function of the shape that the library wants for the method's kind. */
function implementation(method: DescMethod, handler: unknown, deps: IntakeDeps): unknown {
  const { methodKind } = method;
  const { encode } = codecFor(method.output);
  // The library encodes each response again. This is only for its size.
  const sized = (message: unknown): Sized => ({ message, length: encode(message).length });
  const isStream = methodKind === "server_streaming" || methodKind === "bidi_streaming";
  const serve = rpcServer(
    method,
    handler,
    (response, request) => isStream || request.keep(sized(response)).message,
    deps,
  );

  async function run(input: unknown, context: HandlerContext, responses?: Writable): Promise<unknown> {
    const exchange = context.values.get(EXCHANGE) as HttpExchange | ConnectError;
    // For a stream of requests, this runs before the body is read.
    if (exchange instanceof ConnectError) throw exchange;
    const { request } = exchange;
    const failures: Promise<never>[] = [];
    exchange.deadline = Date.now() + (context.timeoutMs() ?? Infinity);
    if (methodKind === "client_streaming") {
      exchange.received = { message: request.consuming(withTenonErrors(input)), bytes: 0 };
    } else if (methodKind === "bidi_streaming") {
      const requests = Readable.from(withTenonErrors(input), { highWaterMark: 1 });
      failures.push(once(requests, "error").then(([error]) => Promise.reject(error)));
      exchange.received = { message: requests.prependListener("data", () => request.consumed()), bytes: 0 };
    } else exchange.received = { ...exchange.received, message: input };
    if (responses) {
      exchange.send = sender(responses, sized, request);
      request.whenLeft(() => responses.emit("cancelled"));
    }
    try {
      // The library only signals a deadline, and leaves the ending of the RPC to this.
      return await unlessAborted(context.signal, Promise.race([serve(exchange), ...failures]));
    } catch (error) {
      throw toConnectError(error);
    }
  }

  if (!isStream) return run;
  return (input: unknown, context: HandlerContext) => written((responses) => run(input, context, responses));
}

interface Sized {
  readonly message: unknown;
  readonly length: number;
}

/** What `run` writes, and then its failure. A write is complete only once the library asks for the next. */
async function* written(run: (responses: Writable) => Promise<unknown>): AsyncGenerator<unknown> {
  const responses = new Writable({
    objectMode: true,
    write: ({ message }: Sized, _, onTaken) => void responses.emit("message", message, onTaken),
  });
  const messages = on(responses, "message", { close: ["finish"] });
  const outcome = run(responses).finally(() => responses.end());
  // It is thrown below, unless the client leaves first.
  outcome.catch(() => {});
  for await (const [message, onTaken] of messages) {
    yield message;
    onTaken();
  }
  await outcome;
}

/** A handler would take any other error for a fault of the broker's. */
async function* withTenonErrors(requests: unknown): AsyncGenerator<unknown> {
  try {
    yield* requests as AsyncIterable<unknown>;
  } catch (thrown) {
    const { cause, rawMessage } = ConnectError.from(thrown);
    throw cause instanceof TenonError ? cause : invalidRequest(rawMessage);
  }
}

function toConnectError(error: unknown): ConnectError {
  if (!(error instanceof TenonError)) return ConnectError.from(error);
  const details = [{ desc: FailureSchema, value: toFailure(error) }];
  // This repairs a surrogate pair that was cut in two, which gRPC-Web cannot percent-encode.
  const message = Buffer.from(error.message).toString();
  return new ConnectError(message, error.code as number as Code, undefined, details, error);
}
