import { byClientToken } from "../../api/grpc/authentication.js";
import { listenOnTcp } from "../../api/grpc/tcp-listener.js";
import type { Config } from "../../base/config/config.js";
import { type Endpoint, parseEndpoint, type TlsIdentity, tlsFor } from "../../base/network/endpoint.js";
import { clientServices, type Parts } from "./services.js";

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

export async function listenForClients(plan: RemotePlan, parts: Parts): ReturnType<typeof listenOnTcp> {
  const listener = await listenOnTcp({
    ...parts,
    ...plan,
    services: clientServices(parts),
    authenticate: byClientToken(parts.clientTokens),
  });
  parts.defer(() => listener.close());
  parts.log.info({ address: listener.address, mutual: plan.tls?.clientCa !== undefined }, "listening");
  return listener;
}
