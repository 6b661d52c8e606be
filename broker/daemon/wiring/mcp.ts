import type { TenonError } from "#sdk/errors";
import type { Config } from "../../base/config/config.js";
import { brokerError } from "../../base/errors.js";
import {
  type Endpoint,
  isLoopback,
  parseEndpoint,
  type TlsIdentity,
  tlsFor,
} from "../../base/network/endpoint.js";
import { clientPrincipal } from "../../policy/access/principal.js";
import { type Deps, loader } from "./services.js";

export interface McpFlags {
  /** HOST:PORT. */
  readonly mcpListen?: string;
  readonly mcpAnonymous?: boolean;
}

export interface McpPlan {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly anonymous: boolean;
}

/** Refuses what is unsafe, before anything is opened. */
export function planMcp({ mcpListen, mcpAnonymous = false }: McpFlags, config: Config): McpPlan | undefined {
  if (mcpListen === undefined) {
    if (mcpAnonymous) throw noAnonymous("needs --mcp-listen");
    return undefined;
  }
  const endpoint = parseEndpoint(mcpListen, "--mcp-listen");
  if (mcpAnonymous && !isLoopback(endpoint.host)) {
    throw noAnonymous(`is for a loopback address only, which ${endpoint.host} is not`);
  }
  if (mcpAnonymous && config.tls === "proxy")
    throw noAnonymous('cannot be used behind a proxy ("tls: proxy")');
  return { endpoint, tls: tlsFor(endpoint, config.tls), anonymous: mcpAnonymous };
}

export async function listenForMcp(
  { endpoint, tls, anonymous }: McpPlan,
  deps: Deps,
): Promise<{ url: string; setServing(): void }> {
  const { config, log, defer, clientTokens } = deps;
  const { McpListener } = await import("../../api/mcp/http.js");
  const never = new AbortController().signal;
  const rules = {
    hosts: [endpoint.host, ...config.mcp.allowedHosts],
    origins: config.mcp.allowedOrigins,
    anonymous: anonymous ? { principal: clientPrincipal("mcp"), revoked: never } : undefined,
    findToken: (value: string) => clientTokens.find(value),
  };
  const { aliases } = config;
  const listener = new McpListener(tls, { ...deps, rules, aliases, load: loader(deps) });
  const url = await listener.listen(endpoint);
  defer(() => listener.close());
  log.info({ url, anonymous }, "mcp_listening");
  return { url, setServing: () => listener.setServing() };
}

function noAnonymous(why: string): TenonError {
  return brokerError("ANONYMOUS_REFUSED", `--mcp-anonymous ${why}`);
}
