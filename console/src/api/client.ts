import type {
  DescMessage,
  DescMethod,
  DescMethodServerStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import type { TenonError } from "#sdk/errors";
import { toTenonError } from "./errors.js";
import { sessionHeaders } from "./secret.js";

export interface CallOptions {
  readonly signal?: AbortSignal;
}

/** Of Connect's two protocols, this one answers a refusal with status 200, so the browser logs only real faults. */
const transport = createGrpcWebTransport({ baseUrl: "/console/rpc" });

/** Each is told of every RPC that fails. */
export const failureListeners = new Set<(error: TenonError, method: DescMethod) => void>();

/** Throws only TenonErrors. */
export async function call<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  { signal }: CallOptions = {},
): Promise<MessageShape<Output>> {
  try {
    return (await transport.unary(method, signal, undefined, sessionHeaders(), input)).message;
  } catch (thrown) {
    throw reported(thrown, method, signal);
  }
}

/** One run of a server stream, which ends when its reader leaves. Throws only TenonErrors. */
export async function* stream<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodServerStreaming<Input, Output>,
  input: MessageInitShape<Input>,
  { signal }: CallOptions = {},
): AsyncGenerator<MessageShape<Output>> {
  const left = new AbortController();
  const either = signal ? AbortSignal.any([signal, left.signal]) : left.signal;
  try {
    yield* (await transport.stream(method, either, undefined, sessionHeaders(), only(input))).message;
  } catch (thrown) {
    throw reported(thrown, method, signal);
  } finally {
    left.abort();
  }
}

async function* only<Item>(item: Item): AsyncGenerator<Item> {
  yield item;
}

function reported(thrown: unknown, method: DescMethod, signal: AbortSignal | undefined): TenonError {
  const error = toTenonError(signal?.aborted ? new DOMException("", "AbortError") : thrown);
  for (const listener of failureListeners) listener(error, method);
  return error;
}
