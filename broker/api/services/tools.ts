import { ToolService } from "#gen/tools";
import type { Limits } from "../../base/config/limits.js";
import { aborted } from "../../base/waiting.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { pageOfTools } from "../../tools/listing.js";
import { type Implementation, implement } from "../service.js";
import { servePipeline } from "./pipeline.js";

export function toolService(
  dispatcher: Dispatcher,
  limits: Limits,
  aliases: ReadonlyMap<string, string>,
): Implementation {
  return implement(ToolService, {
    listTools: (request, { caller }) => {
      const { tools, nextPageToken } = pageOfTools(dispatcher.toolsFor(caller, request.id), request);
      return {
        tools: tools.map(({ id, provider, definition }) => ({
          id,
          plugin: provider.name,
          definition,
          alias: aliases.get(id) ?? "",
        })),
        nextPageToken,
      };
    },
    watchTools: async (_request, { caller, signal }, send) => {
      const stop = dispatcher.watch(caller, () => send.ifKeepingUp({}));
      await send({});
      await aborted(signal);
      stop();
      throw signal.reason;
    },
    callTool: (request, context) =>
      new Promise((resolve, fail) => {
        const call = dispatcher.start(request, context.callerOf(request), {
          progress: () => {},
          succeed: (outputJson) => resolve({ outputJson }),
          fail,
        });
        context.onAbort(() => call.cancel());
      }),
    streamTool: async (request, context, send) => {
      const value = await dispatcher.call(request, context.callerOf(request), {
        signal: context.signal,
        onProgress: (value) => send.ifKeepingUp({ body: { case: "progress", value } }),
      });
      const refusal = send.refusal(value.length);
      if (refusal) throw refusal;
      await send({ body: { case: "outputJson", value } });
    },
    pipeline: (stream, context, send) => servePipeline(stream, context, { dispatcher, limits, send }),
  });
}
