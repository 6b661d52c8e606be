import type { MessageInitShape } from "@bufbuild/protobuf";
import { type CallToolResponseSchema, type Progress, type ToolSchema, ToolService } from "#gen/tools";
import type { Limits } from "../../base/config/limits.js";
import { invalidRequest } from "../../base/errors.js";
import type { Json } from "../../base/json/binary.js";
import { aborted } from "../../base/waiting.js";
import type { ToolSearch } from "../../knowledge/search/tool-search.js";
import type { CallRequest, Dispatcher } from "../../tools/dispatcher.js";
import { pageOfTools } from "../../tools/listing.js";
import type { Tool } from "../../tools/tool.js";
import { type Implementation, implement, type RpcContext } from "../service.js";
import { outputEvent, servePipeline } from "./pipeline.js";

export function toolService(
  dispatcher: Dispatcher,
  limits: Limits,
  aliases: ReadonlyMap<string, string>,
  toolSearch: ToolSearch,
): Implementation {
  const described = (tools: readonly Tool[]): MessageInitShape<typeof ToolSchema>[] =>
    tools.map(({ id, provider, definition }) => ({
      id,
      plugin: provider.name,
      definition,
      alias: aliases.get(id) ?? "",
    }));
  return implement(ToolService, {
    listTools: (request, { caller }) => {
      const { tools, nextPageToken } = pageOfTools(dispatcher.toolsFor(caller, request), request);
      return { tools: described(tools), nextPageToken };
    },
    searchTools: async (request, { caller, signal }) => {
      const found = await toolSearch.search({ ...caller, signal }, dispatcher.toolsFor(caller), request);
      return { tools: described(pageOfTools(found, { category: "", pageSize: 0, pageToken: "" }).tools) };
    },
    watchTools: async (request, { caller, signal }, send) => {
      const stop = dispatcher.watch(caller, request, () => send.ifKeepingUp({}));
      await send({});
      await aborted(signal);
      stop();
      throw signal.reason;
    },
    callTool: (request, context) => callOnce(dispatcher, request, context).then(responseOf),
    streamTool: async (request, context, send) => {
      const output = await callOnce(dispatcher, request, context, (value) =>
        send.ifKeepingUp({ body: { case: "progress", value } }),
      );
      const refusal = send.refusal(output.length);
      if (refusal) throw refusal;
      await send({ body: outputEvent(output) });
    },
    pipeline: (stream, context, send) => servePipeline(stream, context, { dispatcher, limits, send }),
  });
}

function responseOf(output: Json): MessageInitShape<typeof CallToolResponseSchema> {
  return typeof output === "string" ? { outputJson: output } : { output: output.payload };
}

/** Gives the output, which is text unless the request accepts binary values. */
export function callOnce(
  dispatcher: Dispatcher,
  request: CallRequest & Parameters<RpcContext["callerOf"]>[0],
  context: RpcContext,
  progress: (progress: Progress) => void = () => {},
): Promise<Json> {
  return new Promise((succeed, fail) => {
    const call = dispatcher.start(request, context.callerOf(request), { progress, succeed, fail });
    context.onAbort(() => call.cancel());
  });
}

/** For a call whose whole message is its input, what a CallToolRequest would have in fields. */
export function callOptionsIn(
  context: RpcContext,
): Pick<CallRequest, "stackId" | "thinkingMode" | "timeoutMs"> {
  const timeout = context.header("tenon-timeout-ms");
  if (timeout !== undefined && !/^[1-9]\d{0,9}$/.test(timeout))
    throw invalidRequest("tenon-timeout-ms must be a whole number of milliseconds, above 0");
  return {
    stackId: context.header("tenon-stack"),
    thinkingMode: context.header("tenon-thinking-mode"),
    timeoutMs: timeout === undefined ? undefined : Number(timeout),
  };
}
