import { existsSync } from "node:fs";
import {
  Client,
  type ElicitResult,
  type FetchLike,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { TenonError } from "tenon-sdk";
import { causeOf, statusOf } from "./failures.js";
import { StdioTransport } from "./stdio.js";
import type { LocalTarget, RemoteTarget, Target } from "./target.js";
import { lenient } from "./transport.js";

export const VERSION = "0.1.0";
/** The longest that a timer takes. The broker's deadlines are the ones that count. */
export const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

/** How a server of the older HTTP+SSE transport answers a POST to its stream's URL. */
const NOT_STREAMABLE = [400, 404, 405];
/** What a server would answer to any way of connecting. */
const REFUSALS = [401, 403, 429];
/** Some servers of the 2025 revisions never answer the question which revision they speak. */
const NEGOTIATION_TIMEOUT_MS = 5000;
/** A new session must not keep its calls waiting for ever. */
const HANDSHAKE_TIMEOUT = { timeout: 120_000 };

export const LISTS = { toolsListChanged: true, resourcesListChanged: true, promptsListChanged: true };

export interface Hooks {
  readonly fetch: FetchLike | undefined;
  onListChanged(): void;
  onElicit(params: unknown, signal: AbortSignal): Promise<ElicitResult>;
}

type Open = (transport: Transport, mode: "legacy" | "auto", probeTimeoutMs?: number) => Promise<Client>;

/** Connects in whichever revision and transport the server speaks. */
export function connect(target: Target, { fetch, onListChanged, onElicit }: Hooks): Promise<Client> {
  const following = { autoRefresh: false, debounceMs: 0, onChanged: onListChanged };
  const open: Open = async (transport, mode, timeoutMs) => {
    const client = new Client(
      { name: "tenon", version: VERSION },
      {
        capabilities: { elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode, probe: { timeoutMs } },
        listChanged: { tools: following, resources: following, prompts: following },
      },
    );
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      onElicit(params, mcpReq.signal),
    );
    try {
      await client.connect(lenient(transport), "url" in target ? HANDSHAKE_TIMEOUT : NO_TIMEOUT);
      return client;
    } catch (error) {
      await transport.close();
      throw error;
    }
  };
  return "url" in target ? connectRemote(target, fetch, open) : connectLocal(target, open);
}

async function connectLocal(target: LocalTarget, open: Open): Promise<Client> {
  const { cwd } = target;
  const [command] = target.command;
  if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
  const env = { ...ownEnvironment(), ...target.env };
  const transport = (): Transport => new StdioTransport({ ...target, env });
  try {
    // Asking for the revision first would hang on the servers that ignore the question.
    return await open(transport(), "legacy");
  } catch (error) {
    if (error instanceof ProtocolError) return open(transport(), "auto");
    if (Object(error).code !== "ENOENT") throw error;
    throw new Error(
      `${command} was not found ${command.includes("/") ? `in ${cwd}` : "on the daemon's PATH"}`,
    );
  }
}

/** What the broker gave this process, less the way back to the broker. */
function ownEnvironment(): Record<string, string> {
  const { TENON_ADDRESS: _address, TENON_TOKEN: _token, TENON_MOUNT: _mount, ...rest } = process.env;
  return rest as Record<string, string>;
}

async function connectRemote(
  { url, headers }: RemoteTarget,
  fetch: FetchLike | undefined,
  open: Open,
): Promise<Client> {
  const options = { requestInit: { headers }, fetch };
  const streamable = (): Transport => new StreamableHTTPClientTransport(new URL(url), options);
  let failure: unknown;
  try {
    return await open(streamable(), "auto", NEGOTIATION_TIMEOUT_MS);
  } catch (error) {
    if (causeOf(error, TenonError) || REFUSALS.includes(statusOf(error) ?? 0)) throw error;
    failure = error;
  }
  const wasSilent = failure instanceof SdkError && failure.code === SdkErrorCode.RequestTimeout;
  try {
    return await open(streamable(), "legacy");
  } catch (error) {
    // One that speaks only the newest revision may have been slow to wake.
    if (wasSilent) return open(streamable(), "auto");
    if (!NOT_STREAMABLE.includes(statusOf(error) ?? 0)) throw error;
    return open(new SSEClientTransport(new URL(url), options), "legacy").catch(() => Promise.reject(error));
  }
}
