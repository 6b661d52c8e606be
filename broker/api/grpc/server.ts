import { promisify } from "node:util";
import { Server, ServerCredentials, type ServerInterceptor } from "@grpc/grpc-js";
import { CHANNEL_OPTIONS } from "#sdk/wire/method";
import { within } from "../../base/waiting.js";
import { maxMessageBytes } from "../open-requests.js";
import type { RpcDeps } from "../rpc.js";
import type { Implementation } from "../service.js";
import { Turns } from "../turns.js";
import type { TypedDeps } from "../typed/call.js";
import { grpcHandler } from "./handler.js";
import { type IntakeDeps, intake } from "./intake.js";
import { servedDefinition } from "./messages.js";
import type { ReceiveWindows } from "./receive-windows.js";
import { addStandardServices } from "./standard-services.js";
import { raiseStreamLimits, STREAMS_PER_STEP } from "./stream-allowance.js";
import { addTypedMethods } from "./typed-methods.js";

export interface ListenerOptions extends RpcDeps, IntakeDeps, TypedDeps {
  readonly address: string;
  readonly services: readonly Implementation[];
}

export interface Listener {
  /** What gRPC health checks are told. */
  setServing(serving: boolean): void;
  close(): Promise<void>;
}

interface TcpGuards {
  readonly maxStreams: number;
  readonly gatekeeper: ServerInterceptor;
  readonly windows: ReceiveWindows;
}

/** Time for the last answers to leave. Streams that only watch would keep it open for ever. */
export const CLOSE_GRACE_MS = 200;

/** Serves the services on one address, with gRPC health and reflection, which need no token. */
export async function listen(options: ListenerOptions): Promise<Listener> {
  const { address } = options;
  const { server, setServing } = buildServer(options);
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  return {
    setServing,
    async close() {
      // This is what ends the streams that remain: with channelz off, forceShutdown knows of none.
      server.drain(address, CLOSE_GRACE_MS);
      await within(CLOSE_GRACE_MS, new Promise((resolve) => server.tryShutdown(resolve)));
      server.forceShutdown();
    },
  };
}

/** A server with its handlers, and no address yet. */
export function buildServer(
  options: Omit<ListenerOptions, "address">,
  tcp?: TcpGuards,
): Pick<Listener, "setServing"> & { server: Server } {
  const { services, limits } = options;
  const turns = new Turns();
  const deps = { ...options, turns };
  const server = new Server({
    ...CHANNEL_OPTIONS,
    interceptors: [
      raiseStreamLimits(tcp?.maxStreams ?? Infinity),
      ...(tcp ? [tcp.windows.interceptor, tcp.gatekeeper] : []),
      intake(options, turns, tcp?.windows),
    ],
    "grpc.max_concurrent_streams": STREAMS_PER_STEP,
    "grpc.max_receive_message_length": maxMessageBytes(limits),
  });
  for (const { service, rpcs } of services) {
    for (const method of service.methods) {
      const rpc = rpcs[method.localName];
      if (!rpc) throw new Error(`${service.typeName}.${method.name} has no handler`);
      const { localName } = method;
      server.addService(
        { [localName]: servedDefinition(method) },
        { [localName]: grpcHandler(method, rpc, deps) },
      );
    }
  }
  addTypedMethods(server, deps);
  return { server, setServing: addStandardServices(server, services, deps) };
}
