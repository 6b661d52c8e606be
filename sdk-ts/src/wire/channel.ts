import { Readable } from "node:stream";
import type {
  DescMessage,
  DescMethod,
  DescService,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import {
  Client,
  type ClientDuplexStream,
  connectivityState,
  Metadata,
  type ServiceError,
} from "@grpc/grpc-js";
import { Code, TenonError } from "../errors.js";
import { CHANNEL_OPTIONS, methodDefinition, WIDE_WINDOW_BYTES } from "./method.js";
import { OpenTable } from "./open-table.js";
import { fromStatus } from "./status.js";
import { type Target, type TlsFiles, targetOf } from "./target.js";

export interface ChannelOptions {
  token?: string;
  /** Lowers the operator to `client:<as>`. */
  as?: string;
  tls?: TlsFiles;
}

export interface RpcOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** The open call that this request is made for. */
  callId?: string;
}

export interface ClientStream<Input extends DescMessage, Output extends DescMessage>
  extends ClientDuplexStream<MessageInitShape<Input> | Buffer, MessageShape<Output>> {}

type Requests<Request> = Iterable<Request> | AsyncIterable<Request>;

type Rpc<Method> = Method extends {
  methodKind: infer Kind;
  input: infer Input extends DescMessage;
  output: infer Output extends DescMessage;
}
  ? Kind extends "unary"
    ? (request: MessageInitShape<Input> | Buffer, options?: RpcOptions) => Promise<MessageShape<Output>>
    : Kind extends "server_streaming"
      ? (request: MessageInitShape<Input>, options?: RpcOptions) => AsyncGenerator<MessageShape<Output>>
      : Kind extends "client_streaming"
        ? (requests: Requests<MessageInitShape<Input>>, options?: RpcOptions) => Promise<MessageShape<Output>>
        : (options?: RpcOptions) => ClientStream<Input, Output>
  : never;

/** A service's RPCs. They fail with a TenonError; convert a two-way stream's error with `fromStatus`. */
export type Stub<Service extends DescService> = {
  [Name in keyof Service["method"]]: Rpc<Service["method"][Name]>;
};

/** One connection to a broker, with typed stubs made from the descriptors. */
export class Channel {
  readonly #dial: () => Client;
  readonly #metadata = new Metadata();
  readonly #open = new OpenTable<Call, true>();
  readonly #dialWide: (() => Channel) | undefined;
  #client: Client;
  #wide: Channel | undefined;
  #isWideTaken = false;
  #closed = false;

  constructor(
    address: string,
    options: ChannelOptions = {},
    dialing: Target = targetOf(address, options.tls),
  ) {
    const wide = {
      ...dialing,
      options: { ...dialing.options, "grpc-node.flow_control_window": WIDE_WINDOW_BYTES },
    };
    this.#dialWide = address.startsWith("unix:") ? undefined : () => new Channel(address, options, wide);
    this.#dial = () =>
      new Client(dialing.target, dialing.credentials, {
        ...CHANNEL_OPTIONS,
        "grpc.max_receive_message_length": -1,
        "grpc.use_local_subchannel_pool": 1,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 1000,
        ...dialing.options,
      });
    this.#client = this.#dial();
    if (options.token) this.#metadata.set("authorization", `Bearer ${options.token}`);
    if (options.as !== undefined) this.#metadata.set("tenon-as", options.as);
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  stub<Service extends DescService>(service: Service): Stub<Service> {
    const rpcs = service.methods.map((method) => [method.localName, this.#rpc(method)]);
    return Object.fromEntries(rpcs) as Stub<Service>;
  }

  /**
   * Lends a second connection, whose wide window speeds a large answer from afar, or this one while that is taken.
   * It is for one request and its answer at a time, so its ends never write at once and cannot block each other.
   */
  async withWideWindow<Result>(exchange: (channel: Channel) => Promise<Result>): Promise<Result> {
    if (!this.#dialWide || this.#isWideTaken || this.#closed) return exchange(this);
    this.#wide ??= this.#dialWide();
    this.#isWideTaken = true;
    try {
      return await exchange(this.#wide);
    } catch (error) {
      // The rest of an answer may still be on its way.
      this.#wide.close();
      this.#wide = undefined;
      throw error;
    } finally {
      this.#isWideTaken = false;
    }
  }

  /** Cancels the RPCs that are still open. */
  close(): void {
    this.#closed = true;
    this.#wide?.close();
    for (const call of this.#open.keys()) call.cancel();
    this.#client.close();
  }

  /** A channel that is backing off fails every RPC, even once the broker is back. A new one tries now. */
  #usableClient(): Client {
    if (this.#closed)
      throw new TenonError(Code.FailedPrecondition, "The connection to the broker was closed");
    if (this.#client.getChannel().getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE) {
      this.#client.close();
      this.#client = this.#dial();
    }
    return this.#client;
  }

  #track<Tracked extends Call>(call: Tracked, { signal }: RpcOptions): Tracked {
    this.#open.set(call, true);
    call.once("status", () => this.#open.delete(call));
    cancelOnAbort(call, signal);
    return call;
  }

  #rpc(method: DescMethod): unknown {
    const { path, requestSerialize, responseDeserialize } = methodDefinition(method);
    const codec = [path, requestSerialize, responseDeserialize] as const;
    const headers = (options: RpcOptions) => [this.#metadataFor(options), deadlineOf(options)] as const;

    if (method.methodKind === "unary") {
      return (request: unknown, options: RpcOptions = {}) =>
        new Promise((resolve, reject) => {
          const client = this.#usableClient();
          const call = client.makeUnaryRequest(...codec, request, ...headers(options), (error, response) => {
            if (error) reject(rpcError(error, options));
            else resolve(response);
          });
          this.#track(call, options);
        });
    }
    if (method.methodKind === "client_streaming") {
      return (requests: Requests<unknown>, options: RpcOptions = {}) =>
        new Promise((resolve, reject) => {
          const source = Readable.from(requests, { highWaterMark: 1 });
          const client = this.#usableClient();
          const call = client.makeClientStreamRequest(...codec, ...headers(options), (error, response) => {
            source.destroy();
            if (error) reject(rpcError(error, options));
            else resolve(response);
          });
          source.on("error", (error) => {
            reject(error);
            call.cancel();
          });
          source.pipe(this.#track(call, options));
        });
    }
    if (method.methodKind === "server_streaming") {
      const open = (request: unknown, options: RpcOptions) =>
        this.#track(
          this.#usableClient().makeServerStreamRequest(...codec, request, ...headers(options)),
          options,
        );
      return async function* (request: unknown, options: RpcOptions = {}) {
        yield* responses(open(request, options), options);
      };
    }
    return (options: RpcOptions = {}) =>
      this.#track(this.#usableClient().makeBidiStreamRequest(...codec, ...headers(options)), options);
  }

  #metadataFor({ callId }: RpcOptions): Metadata {
    const metadata = this.#metadata.clone();
    if (callId) metadata.set("tenon-call", callId);
    return metadata;
  }
}

interface Call extends NodeJS.EventEmitter {
  cancel(): void;
}

/**
 * Every message of a stream, and only then its failure. A stream's own iterator would drop the
 * messages that were still unread when the failure came.
 */
export async function* responses<Response>(
  call: Call & { read(): Response | null },
  options: RpcOptions = {},
): AsyncGenerator<Response> {
  let failure: TenonError | undefined;
  let ended = false;
  let wake = (): void => {};
  call.on("error", (error: ServiceError) => {
    failure = rpcError(error, options);
  });
  call.on("readable", () => wake());
  call.on("status", () => {
    ended = true;
    wake();
  });
  try {
    for (;;) {
      const response = call.read();
      if (response !== null) yield response;
      else if (ended) break;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    if (failure) throw failure;
  } finally {
    call.cancel();
  }
}

function deadlineOf({ timeoutMs }: RpcOptions): { deadline?: number } {
  return timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
}

function cancelOnAbort(call: Call, signal: AbortSignal | undefined): void {
  if (!signal) return;
  const cancel = (): void => call.cancel();
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  call.once("status", () => signal.removeEventListener("abort", cancel));
}

/** An RPC that its signal cancelled fails with the signal's reason. */
function rpcError(error: ServiceError, { signal }: RpcOptions): TenonError {
  return signal?.aborted ? TenonError.from(signal.reason, Code.Cancelled) : fromStatus(error);
}
