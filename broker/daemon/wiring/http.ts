import type { TenonError } from "#sdk/errors";
import type { GuardRules } from "../../api/http/guard.js";
import type { HttpHandler, HttpListener } from "../../api/http/listener.js";
import type { Load } from "../../api/services/memory.js";
import { Turns } from "../../api/turns.js";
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
import { clientServices, type Deps, loader } from "./services.js";

export interface HttpFlags {
  /** HOST:PORT. */
  readonly httpListen?: string;
  /** HOST:PORT. */
  readonly mcpListen?: string;
  readonly mcpAnonymous?: boolean;
}

export interface HttpPlan {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly anonymous: boolean;
}

/** Refuses what is unsafe, before anything is opened. */
export function planMcp(
  { mcpListen, mcpAnonymous = false }: HttpFlags,
  config: Config,
): HttpPlan | undefined {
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

export function planHttp({ httpListen }: HttpFlags, config: Config): HttpPlan | undefined {
  if (httpListen === undefined) return undefined;
  const endpoint = parseEndpoint(httpListen, "--http-listen");
  return { endpoint, tls: tlsFor(endpoint, config.tls), anonymous: false };
}

export async function listenForMcp(plan: HttpPlan, deps: Deps): Promise<HttpListener> {
  const { McpOverHttp, MCP_PATH } = await import("../../api/mcp/http.js");
  const mcp = new McpOverHttp(handlerDeps(plan, deps));
  const listener = await listen((...request) => mcp.handle(...request), { ...plan, what: "MCP" }, deps);
  deps.defer(() => mcp.close());
  const url = listener.url + MCP_PATH;
  deps.log.info({ url, anonymous: plan.anonymous }, "mcp_listening");
  return { ...listener, url };
}

export async function listenForHttp(plan: HttpPlan, deps: Deps): Promise<HttpListener> {
  const { McpOverHttp, isForMcp } = await import("../../api/mcp/http.js");
  const { HttpApi } = await import("../../api/http/api.js");
  const shared = handlerDeps(plan, deps);
  const mcp = new McpOverHttp(shared);
  const api = new HttpApi({ ...shared, services: clientServices(deps) });
  const listener = await listen(
    (request, ...rest) => (isForMcp(request) ? mcp : api).handle(request, ...rest),
    { ...plan, what: "HTTP" },
    deps,
  );
  deps.defer(() => mcp.close());
  deps.log.info({ url: listener.url }, "http_listening");
  return listener;
}

async function listen(
  handle: HttpHandler,
  plan: HttpPlan & { what: string },
  { log, defer }: Deps,
): Promise<HttpListener> {
  const { listenOnHttp } = await import("../../api/http/listener.js");
  const listener = await listenOnHttp(handle, { ...plan, log });
  defer(() => listener.close());
  return listener;
}

function handlerDeps(
  { endpoint, anonymous }: HttpPlan,
  deps: Deps,
): Deps & { rules: GuardRules; turns: Turns; aliases: Config["aliases"]; load: Load } {
  const { config, clientTokens } = deps;
  const never = new AbortController().signal;
  const rules = {
    hosts: [endpoint.host, ...config.mcp.allowedHosts],
    origins: config.mcp.allowedOrigins,
    anonymous: anonymous ? { principal: clientPrincipal("mcp"), revoked: never } : undefined,
    findToken: (value: string) => clientTokens.find(value),
  };
  return { ...deps, rules, turns: new Turns(), aliases: config.aliases, load: loader(deps) };
}

function noAnonymous(why: string): TenonError {
  return brokerError("ANONYMOUS_REFUSED", `--mcp-anonymous ${why}`);
}
