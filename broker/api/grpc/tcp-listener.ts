import { createServer } from "node:net";
import { ServerCredentials } from "@grpc/grpc-js";
import type { Listeners } from "../../base/listeners.js";
import { type Endpoint, listenOn, type TlsIdentity } from "../../base/network/endpoint.js";
import { within } from "../../base/waiting.js";
import { Connections } from "./connections.js";
import { gatekeeper } from "./gatekeeper.js";
import { ReceiveWindows } from "./receive-windows.js";
import { buildServer, CLOSE_GRACE_MS, type Listener, type ListenerOptions } from "./server.js";

interface TcpOptions extends Omit<ListenerOptions, "address"> {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly renewals: Listeners<TlsIdentity>;
}

/** A client's library holds further RPCs back until one ends. */
const MAX_STREAMS_PER_CONNECTION = 1024;
/** After this silence the system asks whether the peer is still there, so that one that is gone frees its place. */
const KEEP_ALIVE_MS = 60_000;

/** Accepts the connections itself, since grpc-js would take any number and keep them for ever. */
export async function listenOnTcp(options: TcpOptions): Promise<Listener & { readonly address: string }> {
  const { endpoint, tls, limits, log } = options;
  const connections = new Connections(limits);
  const { server, setServing } = buildServer(options, {
    maxStreams: MAX_STREAMS_PER_CONNECTION,
    gatekeeper: gatekeeper(options, connections),
    windows: new ReceiveWindows(),
  });
  let injector = server.createConnectionInjector(credentialsOf(tls));
  // The earlier ones go on serving the connections that they have.
  const injectors = [injector];
  options.renewals.add((next) => {
    injector = server.createConnectionInjector(credentialsOf(next));
    injectors.push(injector);
  });
  const tcp = createServer(
    { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS },
    (socket) => {
      socket.on("error", (error) => log.debug({ err: error }, "connection_failed"));
      if (connections.admit(socket)) injector.injectConnection(socket);
    },
  );
  const address = await listenOn(tcp, endpoint, "Clients");
  tcp.on("error", (error) => log.error({ err: error }, "accept_failed"));
  return {
    address: `${tls ? "tls://" : ""}${address}`,
    setServing,
    async close() {
      for (const each of injectors) each.drain(CLOSE_GRACE_MS);
      await within(CLOSE_GRACE_MS, new Promise((resolve) => tcp.close(resolve)));
      connections.close();
      server.forceShutdown();
    },
  };
}

function credentialsOf(tls: TlsIdentity | undefined): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  const pair = { cert_chain: tls.cert, private_key: tls.key };
  return ServerCredentials.createSsl(tls.clientCa ?? null, [pair], tls.clientCa !== undefined);
}
