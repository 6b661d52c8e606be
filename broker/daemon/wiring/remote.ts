import { byClientToken } from "../../api/grpc/authentication.js";
import { listenOnTcp } from "../../api/grpc/tcp-listener.js";
import type { Config } from "../../base/config/config.js";
import { type Endpoint, parseEndpoint, type TlsIdentity, tlsFor } from "../../base/network/endpoint.js";
import { clientServices, type Deps } from "./services.js";

export interface RemoteFlags {
  /** HOST:PORT. */
  readonly listen?: string;
}

export interface RemotePlan {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
}

/** Refuses what is unsafe, before anything is opened. */
export function planRemote({ listen }: RemoteFlags, config: Pick<Config, "tls">): RemotePlan | undefined {
  if (listen === undefined) return undefined;
  const endpoint = parseEndpoint(listen, "--listen");
  return { endpoint, tls: tlsFor(endpoint, config.tls) };
}

export async function listenForClients(plan: RemotePlan, deps: Deps): ReturnType<typeof listenOnTcp> {
  const listener = await listenOnTcp({
    ...deps,
    ...plan,
    services: clientServices(deps),
    authenticate: byClientToken(deps.clientTokens),
  });
  deps.defer(() => listener.close());
  deps.log.info({ address: listener.address, mutual: plan.tls?.clientCa !== undefined }, "listening");
  return listener;
}
