import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type CallToolRequest,
  type CallToolResult,
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Progress } from "#gen/tools";
import { TenonError } from "#sdk/errors";
import { stringifyExact } from "../../base/json/exact.js";
import { didYouMean } from "../../base/nearest.js";
import { validTraceparent } from "../../base/tracing.js";
import { VERSION } from "../../base/version.js";
import { runUnbounded } from "../../base/workers/task.js";
import { pageOfTools } from "../../tools/listing.js";
import type { Backend } from "./backend.js";
import type { Menu, Offer } from "./menu.js";
import { idOfPlainName } from "./names.js";
import { toErrorResult, toResult } from "./results.js";

/** Exporting a page of schemas takes long, and other callers go on meanwhile. */
const TOOLS_PER_TURN = 50;

const WORKING_MEMORY = {
  uri: "tenon://memory/working",
  name: "working-memory",
  title: "Working memory",
  description: "The most useful memories of the active stack, and what each plugin adds to them",
  mimeType: "text/markdown",
};

/** A server for one connection or one request, in either revision of the protocol. */
export function createMcpServer(backend: Backend, menu: Menu): Server {
  const server = new Server(
    { name: "tenon", title: "Tenon", version: VERSION },
    { capabilities: { tools: { listChanged: true }, resources: {} } },
  );
  server.setRequestHandler("tools/list", ({ params }) => listTools(backend, menu, params?.cursor));
  server.setRequestHandler("tools/call", ({ params }, context) => callTool(backend, menu, params, context));
  server.setRequestHandler("resources/list", () => ({ resources: [WORKING_MEMORY] }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/read", async ({ params: { uri } }, { mcpReq }) => {
    if (uri !== WORKING_MEMORY.uri) throw new ResourceNotFoundError(uri);
    const text = await backend.loadMemory(mcpReq.signal).catch(failRequest);
    return { contents: [{ uri, mimeType: WORKING_MEMORY.mimeType, text }] };
  });
  // A notice fails only when there is no client to hear it.
  const stop = backend.watchTools?.(() => server.sendToolListChanged().catch(() => {}));
  if (stop) server.onclose = stop;
  return server;
}

async function listTools(backend: Backend, menu: Menu, cursor = ""): Promise<ListToolsResult> {
  if (cursor && !cursor.includes(".")) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The cursor is not one that this server gave");
  }
  const offer = menu.offer(await backend.listTools().catch(failRequest));
  const { tools, nextPageToken } = pageOfTools(offer.tools, { category: "", pageSize: 0, pageToken: cursor });
  const described: ListToolsResult["tools"] = [];
  for (const tool of tools) {
    described.push(await menu.describe(tool, backend.runTask));
    if (described.length % TOOLS_PER_TURN === 0) await nextTurn();
  }
  return { tools: described, ...(nextPageToken && { nextCursor: nextPageToken }) };
}

async function callTool(
  backend: Backend,
  menu: Menu,
  { name, arguments: input = {} }: CallToolRequest["params"],
  context: ServerContext,
): Promise<CallToolResult> {
  const { runTask = runUnbounded } = backend;
  try {
    const offer = menu.offer(await backend.listTools());
    const tool = offer.byName.get(name);
    // The broker is asked about an unlisted tool too, since it knows why: its plugin is down, say.
    const id = tool?.id ?? idOfPlainName(name);
    if (!menu.admits(id)) throw unknownTool(name, offer, menu);
    const options = {
      signal: context.mcpReq.signal,
      traceparent: traceparentOf(context),
      ...progressReporter(context),
    };
    const outputJson = await backend.callTool(id, stringifyExact(input), options).catch((error: unknown) => {
      const { reason } = TenonError.from(error);
      const isUnknown = reason === "TOOL_NOT_FOUND" || (!tool && reason === "PERMISSION_MISSING");
      throw isUnknown ? unknownTool(name, offer, menu) : error;
    });
    return await toResult(outputJson, Boolean(tool?.definition.outputSchemaJson), runTask);
  } catch (error) {
    if (error instanceof TenonError) return toErrorResult(error, runTask);
    throw error;
  }
}

function traceparentOf({ mcpReq, http }: ServerContext): string | undefined {
  return (
    validTraceparent(mcpReq._meta?.traceparent) ?? validTraceparent(http?.req?.headers.get("traceparent"))
  );
}

function progressReporter({ mcpReq }: ServerContext): { onProgress?: (progress: Progress) => void } {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return {};
  let last = Number.NEGATIVE_INFINITY;
  return {
    onProgress({ done, total, message }) {
      // MCP wants each report to be further on than the one before.
      if (!Number.isFinite(done) || done <= last) return;
      last = done;
      const params = {
        progressToken,
        progress: done,
        ...(total !== undefined && Number.isFinite(total) && { total }),
        ...(message && { message }),
      };
      mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
    },
  };
}

function unknownTool(name: string, { tools }: Offer, menu: Menu): ProtocolError {
  const shown = name.slice(0, 200);
  const names = tools.map((tool) => menu.nameOf(tool));
  return new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `Unknown tool "${shown}"${didYouMean(shown, names)}`,
  );
}

/** The SDK would pass a TenonError's gRPC code off as a JSON-RPC one. */
function failRequest(thrown: unknown): never {
  const { message, reason } = TenonError.from(thrown);
  throw new ProtocolError(ProtocolErrorCode.InternalError, message, { reason });
}
