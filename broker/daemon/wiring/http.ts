import { isForConsole } from "../../api/console/path.js";
import type { GuardRules } from "../../api/http/guard.js";
import type { HttpHandler, HttpListener } from "../../api/http/listener.js";
import type { Implementation } from "../../api/service.js";
import type { Load } from "../../api/services/memory.js";
import { Turns } from "../../api/turns.js";
import type { Config } from "../../base/config/config.js";
import type { ListenerKey } from "../../policy/access/console-sessions.js";
import { clientPrincipal } from "../../policy/access/principal.js";
import type { Plan } from "./plans.js";
import { clientServices, type Deps, loader } from "./services.js";

export async function listenForMcp(plan: Plan, deps: Deps): Promise<HttpListener> {
  const { McpOverHttp, MCP_PATH } = await import("../../api/mcp/http.js");
  const mcp = new McpOverHttp(handlerDeps(plan, deps));
  const listener = await listen((...request) => mcp.handle(...request), { ...plan, what: "MCP" }, deps);
  deps.defer(() => mcp.close());
  const url = listener.url + MCP_PATH;
  deps.log.info({ url, anonymous: plan.anonymous }, "mcp_listening");
  return { ...listener, url };
}

export async function listenForHttp(plan: Plan, deps: Deps): Promise<HttpListener> {
  const { McpOverHttp, isForMcp } = await import("../../api/mcp/http.js");
  const { HttpApi } = await import("../../api/http/api.js");
  const shared = handlerDeps(plan, deps);
  const mcp = new McpOverHttp(shared);
  const services = clientServices(deps);
  const api = new HttpApi({ ...shared, services });
  const toConsole = await consoleHandler(plan, deps, services, undefined);
  const listener = await listen(
    (request, ...rest) =>
      isForConsole(request)
        ? toConsole(request, ...rest)
        : (isForMcp(request) ? mcp : api).handle(request, ...rest),
    { ...plan, what: "HTTP" },
    deps,
  );
  deps.defer(() => mcp.close());
  deps.log.info({ url: listener.url }, "http_listening");
  return listener;
}

export async function consoleHandler(
  plan: Plan,
  deps: Deps,
  services: readonly Implementation[],
  listenerKey: ListenerKey,
): Promise<HttpHandler> {
  const { ConsoleServer } = await import("../../api/console/server.js");
  const server = new ConsoleServer({ ...handlerDeps(plan, deps), services, listenerKey });
  return (...request) => server.handle(...request);
}

async function listen(
  handle: HttpHandler,
  plan: Plan & { what: string },
  { log, renewals, defer }: Deps,
): Promise<HttpListener> {
  const { listenOnHttp } = await import("../../api/http/listener.js");
  const listener = await listenOnHttp(handle, { ...plan, renewals, log });
  defer(() => listener.close());
  return listener;
}

function handlerDeps(
  { endpoint, anonymous }: Plan,
  deps: Deps,
): Omit<Deps, "rules"> & { rules: GuardRules; turns: Turns; aliases: Config["aliases"]; load: Load } {
  const { config, clientTokens } = deps;
  const never = new AbortController().signal;
  const rules = {
    get hosts() {
      return [endpoint.host, ...config.mcp.allowedHosts];
    },
    get origins() {
      return config.mcp.allowedOrigins;
    },
    anonymous: anonymous ? { principal: clientPrincipal("mcp"), revoked: never } : undefined,
    findToken: (value: string) => clientTokens.find(value),
  };
  return { ...deps, rules, turns: new Turns(), aliases: config.aliases, load: loader(deps) };
}
