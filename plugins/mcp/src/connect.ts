import { existsSync } from "node:fs";
import {
  Client,
  type ClientOptions,
  type FetchLike,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { LocalTarget, RemoteTarget, Target } from "./target.js";

export const VERSION = "0.1.0";
/** The longest that a timer takes. The broker's deadlines are the ones that count. */
export const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

/** Well above the broker's limit on a payload, so that a large result costs its call and not the server. */
const MAX_MESSAGE_BYTES = 256 * 2 ** 20;
const MAX_PAGES = 10_000;
/** How a server of the older HTTP+SSE transport answers a POST to its stream's URL. */
const NOT_STREAMABLE = [400, 404, 405];

/** The broker checks each output, under its limits of time, so the client need not. */
const NO_VALIDATION: ClientOptions["jsonSchemaValidator"] = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

type Open = (transport: Transport, mode: "legacy" | "auto") => Promise<Client>;

/** Connects in whichever revision and transport the server speaks. */
export function connect(target: Target, onToolsChanged: () => void): Promise<Client> {
  const open: Open = async (transport, mode) => {
    const client = new Client(
      { name: "tenon", version: VERSION },
      {
        versionNegotiation: { mode },
        jsonSchemaValidator: NO_VALIDATION,
        listMaxPages: MAX_PAGES,
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onToolsChanged } },
      },
    );
    try {
      await client.connect(transport, NO_TIMEOUT);
      return client;
    } catch (error) {
      await transport.close();
      throw error;
    }
  };
  return "url" in target ? connectRemote(target, open) : connectLocal(target, open);
}

async function connectLocal(target: LocalTarget, open: Open): Promise<Client> {
  const { cwd } = target;
  const [command, ...args] = target.command;
  if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
  const env = { ...ownEnvironment(), ...target.env };
  const transport = (): Transport =>
    new StdioClientTransport({ command, args, cwd, env, maxBufferSize: MAX_MESSAGE_BYTES });
  try {
    // Asking for the revision first would start every server twice, and hang on those that ignore the question.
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

async function connectRemote({ url, headers }: RemoteTarget, open: Open): Promise<Client> {
  const options = { requestInit: { headers }, fetch: await patientFetch() };
  try {
    return await open(new StreamableHTTPClientTransport(new URL(url), options), "auto");
  } catch (error) {
    if (!(error instanceof SdkHttpError && NOT_STREAMABLE.includes(error.status))) throw error;
    return open(new SSEClientTransport(new URL(url), options), "legacy").catch(() => Promise.reject(error));
  }
}

/** Node's own fetch gives up on an answer after five silent minutes. */
async function patientFetch(): Promise<FetchLike> {
  const { Agent, fetch } = await import("undici");
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  return (url, init) => fetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}
