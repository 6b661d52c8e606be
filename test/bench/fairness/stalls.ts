// Heavy jobs whose client stops halfway: it does not finish its requests, or does not read its answers.
import { spawn } from "node:child_process";
import { request as httpRequest } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { CallToolRequestSchema } from "#gen/tools";
import { BIN } from "../../../scripts/scratch-home.js";
import { encode } from "../../support/bare-client.js";
import { peakMiB } from "../child-daemon.js";
import { whole } from "../harness.js";
import { type Heavy, type Job, MB } from "./job.js";

/** How long the client stalls before it leaves. */
const STALL_MS = 4000;
/** Each flood is larger than the daemon's heap. */
const REQUESTS = 200;
const BYTES = 4 * MB;
const MODERN = "2026-07-28";

/** Sends each request as a CallTool on a connection of its own. A length beyond the bytes leaves it half sent. */
async function floodGrpc(
  { home, token, signal, note }: Heavy,
  bytes: Uint8Array,
  length: number,
): Promise<void> {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(length, 1);
  const body = Buffer.concat([prefix, bytes]);
  for (let n = 0; n < REQUESTS; n++) {
    const socket = connect(home.address.replace("unix://", ""));
    signal.addEventListener("abort", () => socket.destroy());
    const session = connectHttp2("http://localhost", { createConnection: () => socket }).on(
      "error",
      () => {},
    );
    const stream = session.request({
      ":method": "POST",
      ":path": "/tenon.v1.ToolService/CallTool",
      "content-type": "application/grpc",
      te: "trailers",
      authorization: `Bearer ${token}`,
    });
    stream
      .on("error", () => {})
      .on("response", ({ "grpc-message": message }) => {
        note(message ? `refused (${decodeURI(String(message)).slice(-100)})` : "an answer began");
      });
    if (length === bytes.length) stream.end(body);
    else stream.write(body, (error) => error || note("the daemon took what was sent"));
  }
  await sleep(STALL_MS);
}

/** The same for MCP over HTTP, in the revision that has no sessions. */
async function floodHttp(
  { mcpUrl, token, signal, note }: Heavy,
  body: Buffer,
  length: number,
): Promise<void> {
  const headers = {
    authorization: `Bearer ${token}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "content-length": length,
    "mcp-protocol-version": MODERN,
    "mcp-method": "tools/call",
    "mcp-name": "heavy.text",
  };
  for (let n = 0; n < REQUESTS; n++) {
    const request = httpRequest(`${mcpUrl}?names=dotted`, { method: "POST", headers, signal, agent: false });
    request
      .on("error", () => {})
      .on("response", (response) => {
        response.on("error", () => {});
        note(
          `status ${response.statusCode}, ${Number(response.headers["content-length"]) > MB ? "large" : "small"}`,
        );
      });
    if (length === body.length) request.end(body);
    else request.write(body, (error) => error || note("the daemon took what was sent"));
  }
  await sleep(STALL_MS);
}

function mcpCall(id: number, bytes: number): string {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { name: "heavy.text", arguments: { bytes }, _meta };
  return `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`;
}

export const STALLS: Job[] = [
  {
    name: "unread-stdio",
    async run({ home, token, signal, note }) {
      const args = [BIN, "mcp", "--address", home.address, "--token", token, "--names", "dotted"];
      const child = spawn(process.execPath, args, { env: home.env, stdio: ["pipe", "pipe", "inherit"] });
      signal.addEventListener("abort", () => child.kill("SIGKILL"));
      child.stdin.on("error", () => {});
      for (let id = 0; id < 600; id++) child.stdin.write(mcpCall(id, MB));
      await sleep(STALL_MS);
      const begun = String(child.stdout.read() ?? "").includes("xxxx") ? "answers began" : "no answer began";
      note(`${begun}, and tenon mcp peaked at ${whole(peakMiB(child.pid ?? 0))} MiB`);
    },
  },
  {
    name: "unread-grpc",
    run(heavy) {
      const inputJson = JSON.stringify({ bytes: BYTES });
      const bytes = encode(CallToolRequestSchema, { tool: "heavy.text", inputJson });
      return floodGrpc(heavy, bytes, bytes.length);
    },
  },
  {
    name: "unread-http",
    run(heavy) {
      const body = Buffer.from(mcpCall(1, BYTES));
      return floodHttp(heavy, body, body.length);
    },
  },
  { name: "half-sent-grpc", run: (heavy) => floodGrpc(heavy, Buffer.alloc(BYTES), 2 * BYTES) },
  { name: "half-sent-http", run: (heavy) => floodHttp(heavy, Buffer.alloc(BYTES, " "), 2 * BYTES) },
];
