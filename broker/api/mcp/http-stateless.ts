import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream } from "node:stream/web";
import {
  createMcpHandler,
  McpServer,
  type Server,
  type ServerEventBus,
  type Transport,
} from "@modelcontextprotocol/server";
import { valueAt } from "../../base/json/values.js";
import { VERSION } from "../../base/version.js";
import type { Backend } from "./backend.js";
import { sendEvent, sendJson, startEvents } from "./http-messages.js";
import type { Menu } from "./menu.js";
import { createMcpServer, instructionsOf } from "./server.js";

/** Serves one request of the 2026-07-28 revision. A closed response cancels it. */
export async function serveStateless(
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
  { watchTools, ...backend }: Required<Backend>,
  menu: Menu,
): Promise<void> {
  const bus: ServerEventBus = {
    subscribe: (listener) =>
      watchTools(() => {
        for (const list of ["tools", "resources", "prompts"] as const)
          listener({ kind: `${list}_list_changed` });
      }),
    publish() {},
  };
  const schema = await schemaWithHeaders(body, backend, menu);
  const isHandshake = valueAt(body, ["method"]) === "server/discover";
  const server = createMcpServer(
    backend,
    menu,
    isHandshake ? await instructionsOf(backend, menu) : undefined,
  );
  const connect = server.connect.bind(server);
  server.connect = (transport) => connect(writingTo(response, transport));
  const product = schema ? checkingHeaders(server, schema) : server;
  const handler = createMcpHandler(() => product, { legacy: "reject", bus });
  response.once("close", () => void handler.close());
  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [
    name,
    String(value),
  ]);
  const answer = await handler.fetch(new Request("http://localhost/mcp", { method: "POST", headers }), {
    parsedBody: body,
  });
  if (response.headersSent || response.destroyed) return answer.body?.cancel();
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  if (!answer.body) return void response.end();
  // It fails when the client leaves, which is how a subscription ends.
  await pipeline(Readable.fromWeb(answer.body as ReadableStream), response).catch(() => {});
}

/**
 * Sends progress and results straight to the socket: the SDK would round large numbers, and build a web
 * stream for each answer. It is left the errors, whose HTTP status it knows.
 */
function writingTo(response: ServerResponse, transport: Transport): Transport {
  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    if (response.writableEnded || response.destroyed) return;
    if ("method" in message) {
      if (!response.headersSent) startEvents(response);
      if (!response.writableNeedDrain) sendEvent(response, message);
    } else if (response.headersSent) {
      sendEvent(response, message);
      response.end();
    } else if ("result" in message) sendJson(response, 200, message);
    else await send(message, options);
  };
  return transport;
}

/** The input schema of the tool that is called, if it has arguments that clients mirror in headers. */
async function schemaWithHeaders(body: unknown, backend: Backend, menu: Menu): Promise<object | undefined> {
  const name = valueAt(body, ["params", "name"]);
  const tool = typeof name === "string" ? menu.offer(await backend.listTools()).byName.get(name) : undefined;
  if (!tool?.definition.inputSchemaJson.includes('"x-mcp-header"')) return undefined;
  return (await menu.describe(tool, backend.runTask)).inputSchema;
}

/** The SDK compares Mcp-Param-* headers with the arguments for an McpServer only. */
function checkingHeaders(server: Server, schema: object): McpServer {
  const wrapper = new McpServer({ name: "tenon", version: VERSION });
  return Object.assign(wrapper, { server, toolInputSchemaJson: () => schema });
}
