// Where the daemon is to listen. What is unsafe is refused here, before anything is opened.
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

/** Each address is HOST:PORT, and overrides that of config.yaml. */
export interface ListenFlags {
  readonly listen?: string;
  readonly httpListen?: string;
  readonly mcpListen?: string;
  readonly mcpAnonymous?: boolean;
}

export interface Plan {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly anonymous: boolean;
}

export type Plans = Readonly<Record<"http" | "mcp" | "remote", Plan | undefined>>;

export function planListeners(flags: ListenFlags, config: Pick<Config, "listen" | "tls">): Plans {
  const { mcpAnonymous = false } = flags;
  const choose = (
    given: string | undefined,
    flag: string,
    set: string | undefined,
    key: string,
  ): Endpoint | undefined => {
    if (given !== undefined) return parseEndpoint(given, flag);
    return set === undefined ? undefined : parseEndpoint(set, `${key} in config.yaml`);
  };
  const plan = (endpoint: Endpoint | undefined, anonymous = false): Plan | undefined =>
    endpoint && { endpoint, tls: tlsFor(endpoint, config.tls), anonymous };
  const mcp = choose(flags.mcpListen, "--mcp-listen", config.listen.mcp, "mcp.listen");
  if (mcpAnonymous) checkAnonymous(mcp, config);
  return {
    http: plan(choose(flags.httpListen, "--http-listen", config.listen.http, "http.listen")),
    mcp: plan(mcp, mcpAnonymous),
    remote: plan(choose(flags.listen, "--listen", config.listen.grpc, "listen")),
  };
}

function checkAnonymous(endpoint: Endpoint | undefined, { tls }: Pick<Config, "tls">): void {
  if (!endpoint) throw noAnonymous("needs --mcp-listen");
  if (!isLoopback(endpoint.host))
    throw noAnonymous(`is for a loopback address only, which ${endpoint.host} is not`);
  if (tls === "proxy") throw noAnonymous('cannot be used behind a proxy ("tls: proxy")');
}

function noAnonymous(why: string): TenonError {
  return brokerError("ANONYMOUS_REFUSED", `--mcp-anonymous ${why}`);
}
