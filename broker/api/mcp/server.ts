import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type CallToolRequest,
  type CallToolResult,
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import { Code, TenonError } from "#sdk/errors";
import { stringifyExact } from "../../base/json/exact.js";
import { isMcpMethod, READ_RESOURCE } from "../../base/mounts/methods.js";
import { didYouMean } from "../../base/nearest.js";
import { VERSION } from "../../base/version.js";
import { within } from "../../base/waiting.js";
import { runUnbounded } from "../../base/workers/task.js";
import { pageOfTools } from "../../tools/listing.js";
import type { Backend } from "./backend.js";
import { withQualifiedLink } from "./catalog.js";
import type { CallOptions } from "./conversations.js";
import { FINDER_TOOLS, findTools, innerCall } from "./finder.js";
import type { Menu, Offer } from "./menu.js";
import { Mounted } from "./mounted.js";
import { CALL_TOOL, FIND_TOOLS, idOfPlainName } from "./names.js";
import { toErrorResult, toResult } from "./results.js";

/** Exporting a page of schemas takes long, and other callers go on meanwhile. */
const TOOLS_PER_TURN = 50;

const CAPABILITIES = {
  tools: { listChanged: true },
  resources: { listChanged: true },
  prompts: { listChanged: true },
  completions: {},
};

const WORKING_MEMORY = {
  uri: "tenon://memory/working",
  name: "working-memory",
  title: "Working memory",
  description: "The most useful memories of the active stack, and what each plugin adds to them",
  mimeType: "text/markdown",
};

/** Clients give the handshake little time, and a daemon that is only starting has no instructions yet. */
const INSTRUCTIONS_WAIT_MS = 3000;

/** What the mounted servers tell a model. A client gets it once, with the handshake. */
export async function instructionsOf(backend: Backend, menu: Menu): Promise<string | undefined> {
  const instructions = new Mounted(backend, menu).instructions().catch(() => "");
  return (await within(INSTRUCTIONS_WAIT_MS, instructions)) || undefined;
}

/** A server for one connection or one request, in either revision of the protocol. */
export function createMcpServer(backend: Backend, menu: Menu, instructions: string | undefined): Server {
  const server = new Server(
    { name: "tenon", title: "Tenon", version: VERSION },
    { capabilities: CAPABILITIES, instructions },
  );
  const { conversations } = backend;
  const mounted = new Mounted(backend, menu);
  // A client hears that one of these has changed only if it has asked for it.
  const wasListed = { resources: false, prompts: false };
  server.setRequestHandler("tools/list", ({ params }) => listTools(backend, menu, params?.cursor));
  server.setRequestHandler("tools/call", ({ params }, context) =>
    conversations.run({ server, context }, `tool ${params.name}`, (options) =>
      callTool(backend, menu, params, options),
    ),
  );
  server.setRequestHandler("resources/list", async ({ params }) => {
    wasListed.resources = true;
    const page = await mounted.listResources(params?.cursor).catch(failRequest);
    return params?.cursor ? page : { ...page, resources: [WORKING_MEMORY, ...page.resources] };
  });
  server.setRequestHandler("resources/templates/list", ({ params }) => {
    wasListed.resources = true;
    return mounted.listTemplates(params?.cursor).catch(failRequest);
  });
  server.setRequestHandler("resources/read", ({ params: { uri } }, context) =>
    conversations
      .run({ server, context }, `resource ${uri}`, async (options) => {
        if (uri !== WORKING_MEMORY.uri) return mounted.read(uri, options);
        const text = await backend.loadMemory(options.signal);
        return { contents: [{ uri, mimeType: WORKING_MEMORY.mimeType, text }] };
      })
      .catch(failRequest),
  );
  server.setRequestHandler("prompts/list", ({ params }) => {
    wasListed.prompts = true;
    return mounted.listPrompts(params?.cursor).catch(failRequest);
  });
  server.setRequestHandler("prompts/get", ({ params }, context) =>
    conversations
      .run({ server, context }, `prompt ${params.name}`, (options) =>
        mounted.getPrompt(params.name, params.arguments, options),
      )
      .catch(failRequest),
  );
  server.setRequestHandler("completion/complete", ({ params }, { mcpReq: { signal } }) =>
    mounted.complete(params, { signal }).catch(failRequest),
  );
  const stop = backend.watchTools?.(() => {
    const notices = [
      server.sendToolListChanged(),
      wasListed.resources && server.sendResourceListChanged(),
      wasListed.prompts && server.sendPromptListChanged(),
    ];
    // A notice fails only when there is no client to hear it.
    void Promise.allSettled(notices);
  });
  if (stop) server.onclose = stop;
  return server;
}

async function listTools(backend: Backend, menu: Menu, cursor = ""): Promise<ListToolsResult> {
  if (cursor && !cursor.includes(".")) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The cursor is not one that this server gave");
  }
  if (menu.searches) return { tools: [...FINDER_TOOLS] };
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
  asked: CallToolRequest["params"],
  options: CallOptions,
): Promise<CallToolResult> {
  const { runTask = runUnbounded } = backend;
  try {
    if (menu.searches && asked.name === FIND_TOOLS)
      return await findTools(backend, menu, asked.arguments ?? {}, options.signal);
    const isWrapped = menu.searches && asked.name === CALL_TOOL;
    const { name, arguments: input = {} } = isWrapped ? innerCall(asked.arguments ?? {}) : asked;
    const offer = menu.offer(await backend.listTools());
    const tool = offer.byName.get(name);
    // The broker is asked about an unlisted tool too, since it knows why: its plugin is down, say.
    const id = tool?.id ?? idOfPlainName(name);
    if (!menu.admits(id) || isMcpMethod({ id })) throw unknownTool(name, offer, menu);
    const outputJson = await backend.callTool(id, stringifyExact(input), options).catch((error: unknown) => {
      const { reason } = TenonError.from(error);
      const isUnknown = reason === "TOOL_NOT_FOUND" || (!tool && reason === "PERMISSION_MISSING");
      throw isUnknown ? unknownTool(name, offer, menu) : error;
    });
    const result = await toResult(outputJson, Boolean(tool?.definition.outputSchemaJson), runTask);
    const namespace = tool?.definition.namespace ?? "";
    if (!offer.methods.some((method) => method.id === `${namespace}.${READ_RESOURCE}`)) return result;
    return { ...result, content: result.content.map((block) => withQualifiedLink(namespace, block)) };
  } catch (error) {
    if (error instanceof TenonError) return toErrorResult(error, runTask);
    // The model chose that name as an argument, so the model has to hear of the mistake.
    if (menu.searches && asked.name === CALL_TOOL && error instanceof ProtocolError)
      return { content: [{ type: "text", text: error.message }], isError: true };
    throw error;
  }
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
  if (thrown instanceof ProtocolError) throw thrown;
  const { code, message, reason } = TenonError.from(thrown);
  const { InvalidParams, InternalError } = ProtocolErrorCode;
  throw new ProtocolError(code === Code.InvalidArgument ? InvalidParams : InternalError, message, { reason });
}
