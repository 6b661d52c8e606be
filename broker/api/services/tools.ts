import { ToolService } from "#gen/tools";
import type { Limits } from "../../base/config/limits.js";
import { aborted } from "../../base/waiting.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { pageOfTools } from "../../tools/listing.js";
import { callerOf } from "../grpc/caller.js";
import { type Implementation, implement } from "../service.js";
import { servePipeline } from "./pipeline.js";

export function toolService(
  dispatcher: Dispatcher,
  limits: Limits,
  aliases: ReadonlyMap<string, string>,
): Implementation {
  return implement(ToolService, {
    listTools: {
      needs: "tools.call",
      run: (request, { principal }) => {
        const { tools, nextPageToken } = pageOfTools(dispatcher.toolsFor(principal, request.id), request);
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
    },
    watchTools: {
      needs: "tools.call",
      run: async (_request, { principal, signal }, send) => {
        const stop = dispatcher.watch(principal, () => send.ifKeepingUp({}));
        await send({});
        await aborted(signal);
        stop();
        throw signal.reason;
      },
    },
    callTool: {
      needs: "dispatch",
      run: (request, context) =>
        new Promise((resolve, fail) => {
          const call = dispatcher.start(request, callerOf(request, context, false), {
            progress: () => {},
            succeed: (outputJson) => resolve({ outputJson }),
            fail,
          });
          context.onAbort(() => call.cancel());
        }),
    },
    streamTool: {
      needs: "dispatch",
      run: async (request, context, send) => {
        const value = await dispatcher.call(request, callerOf(request, context, false), {
          signal: context.signal,
          onProgress: (value) => send.ifKeepingUp({ body: { case: "progress", value } }),
        });
        const refusal = send.refusal(value.length);
        if (refusal) throw refusal;
        await send({ body: { case: "outputJson", value } });
      },
    },
    pipeline: {
      needs: "dispatch",
      run: (stream, context, send) => servePipeline(stream, context, { dispatcher, limits, send }),
    },
  });
}
