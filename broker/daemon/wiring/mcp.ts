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
import { loader, type Parts } from "./services.js";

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
  parts: Parts,
): Promise<{ url: string; setServing(): void }> {
  const { refusals, config, limits, log, defer, dispatcher, rates, clientTokens } = parts;
  const { McpListener } = await import("../../api/mcp/http.js");
  const never = new AbortController().signal;
  const rules = {
    hosts: [endpoint.host, ...config.mcp.allowedHosts],
    origins: config.mcp.allowedOrigins,
    anonymous: anonymous ? { principal: clientPrincipal("mcp"), revoked: never } : undefined,
    findToken: (value: string) => clientTokens.find(value),
  };
  const { aliases } = config;
  const listener = new McpListener(tls, {
    rules,
    refusals,
    dispatcher,
    rates,
    aliases,
    load: loader(parts),
    limits,
    log,
  });
  const url = await listener.listen(endpoint);
  defer(() => listener.close());
  log.info({ url, anonymous }, "mcp_listening");
  return { url, setServing: () => listener.setServing() };
}

function noAnonymous(why: string): TenonError {
  return brokerError("ANONYMOUS_REFUSED", `--mcp-anonymous ${why}`);
}
