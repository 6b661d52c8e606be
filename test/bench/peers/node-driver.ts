// The drivers in TypeScript. The first argument names the client, and the second says what it is to call.
import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { drive, type Echo } from "./driver.js";
import { LeanClient } from "./mcp-http-client.js";
import { startProxy } from "./mcp-proxy.js";

const { TENON_ADDRESS: address = "", TENON_TOKEN: token = "" } = process.env;
const MCP_TOOL = "echo__echo";
const CLIENT_INFO = { name: "bench", version: "1" };

function mcpServer(major: string): { command: string; args: string[] } {
  const script = join(import.meta.dirname, "mcp-echo.ts");
  return { command: process.execPath, args: [...process.execArgv, script, major] };
}

async function echoBy(client, transport): Promise<Echo> {
  await client.connect(transport);
  return async (input) => (await client.callTool({ name: MCP_TOOL, arguments: input })).structuredContent;
}

const CLIENTS: Record<string, (target: string) => Promise<Echo>> = {
  async sdk(tool) {
    const client = (await import("#sdk")).connect();
    return (input) => client.call(tool, input);
  },
  async binary(tool) {
    const client = (await import("#sdk")).connect();
    return Object.assign((input) => client.callBinary(tool, input), {
      prepare: ({ data }) => ({ data: Buffer.from(data, "base64") }),
      report: ({ data }) => ({ data: Buffer.from(data.buffer).toString("base64") }),
    });
  },
  async released(connection) {
    const { RELEASES, importFrom } = await import("../../released/releases.js");
    const client = (await importFrom(RELEASES[0], "sdk-ts/dist/index.js")).connect(JSON.parse(connection));
    return (input) => client.call("echo.echo", input);
  },
  async relay(kind) {
    const isBinary = kind === "binary";
    return Object.assign(await (await import("./relay.js")).startRelay(), {
      prepare: (input) => (isBinary ? Buffer.from(input.data, "base64") : Buffer.from(JSON.stringify(input))),
      report: (bytes) => (isBinary ? { data: bytes.toString("base64") } : JSON.parse(bytes)),
    });
  },
  async unary(tool) {
    const { Channel } = await import("#sdk/wire/channel");
    const tools = new Channel(address, { token }).stub((await import("#gen/tools")).ToolService);
    return async (input) =>
      JSON.parse((await tools.callTool({ tool, inputJson: JSON.stringify(input) })).outputJson);
  },
  async typed() {
    const { Channel } = await import("#sdk/wire/channel");
    const { reflectedService } = await import("../../support/reflection.js");
    const { echo } = new Channel(address, { token }).stub(await reflectedService(address, "Echo", { token }));
    return async (input) => {
      const { id, tags, text } = await echo({ ...input, id: BigInt(input.id) });
      return { id: Number(id), tags, text };
    };
  },
  async post(url) {
    const { Agent, request } = await import("undici");
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const options = { dispatcher: new Agent(), method: "POST", headers };
    return async (input) => (await request(url, { ...options, body: JSON.stringify(input) })).body.json();
  },
  async bare() {
    return (await import("./bare-grpc.js")).startBareEcho();
  },
  async mcp1() {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    return echoBy(new Client(CLIENT_INFO), new StdioClientTransport(mcpServer("1")));
  },
  async mcp2() {
    const { Client } = await import("@modelcontextprotocol/client");
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    return echoBy(new Client(CLIENT_INFO), new StdioClientTransport(mcpServer("2")));
  },
  async proxy(program) {
    const call = await new LeanClient(await startProxy(program, mcpServer("2"))).inSession();
    return (input) => call(MCP_TOOL, input);
  },
  async proxySdk(program) {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const url = new URL(await startProxy(program, mcpServer("2")));
    return echoBy(new Client(CLIENT_INFO), new StreamableHTTPClientTransport(url));
  },
  async forge() {
    return (await import("./context-forge.js")).startContextForge(mcpServer("2"));
  },
  async session(url) {
    const call = await new LeanClient(url, { authorization: `Bearer ${token}` }).inSession();
    return (input) => call(MCP_TOOL, input);
  },
  async stateless(url) {
    const call = new LeanClient(url, { authorization: `Bearer ${token}` }).stateless();
    return (input) => call(MCP_TOOL, input);
  },
};

const [name = "", target = ""] = process.argv.slice(2);
const open = CLIENTS[name];
if (!open) throw new Error(`There is no client named ${name}`);
// The MCP SDK waits for a full pipe once for each call in flight.
setMaxListeners(0);
await drive(await open(target));
// Each server ends with its client.
process.exit();
