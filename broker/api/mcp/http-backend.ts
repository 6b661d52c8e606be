import { create } from "@bufbuild/protobuf";
import { LoadFormat, type LoadMemoryRequest, LoadMemoryRequestSchema } from "#gen/memory";
import { Listeners } from "../../base/listeners.js";
import type { Loaded } from "../../knowledge/memory/load/working-memory.js";
import type { LoadOrigin } from "../../plugins/load-parts.js";
import { type Principal, requirePermission } from "../../policy/access/principal.js";
import type { RateLimits } from "../../policy/access/rate-limits.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import type { Refusals } from "../../tools/refusals.js";
import type { Backend, BackendTool } from "./backend.js";

export interface BackendParts {
  readonly dispatcher: Dispatcher;
  readonly refusals: Refusals;
  readonly rates: RateLimits;
  readonly aliases: ReadonlyMap<string, string>;
  load(origin: LoadOrigin, request: LoadMemoryRequest): Promise<Loaded>;
}

/** The daemon's own tools and memory, as one principal sees them until `close`. */
export function openBackend(
  principal: Principal,
  { dispatcher, refusals, rates, aliases, load }: BackendParts,
): Required<Backend> & { close(): void } {
  const changes = new Listeners();
  let tools: readonly BackendTool[] | undefined;
  return {
    close: dispatcher.watch(principal, () => {
      tools = undefined;
      changes.emit();
    }),
    async listTools() {
      tools ??= dispatcher
        .toolsFor(principal)
        .map(({ id, definition }) => ({ id, definition, alias: aliases.get(id) ?? "" }));
      return tools;
    },
    watchTools: (onChange) => changes.add(onChange),
    callTool: (tool, inputJson, options) =>
      dispatcher.call({ tool, inputJson }, { principal, traceparent: options.traceparent }, options),
    async loadMemory() {
      try {
        rates.spend(principal);
        requirePermission(principal, "memory.read");
        const request = create(LoadMemoryRequestSchema, { format: LoadFormat.MARKDOWN });
        return (await load({ principal, call: undefined, traceparent: "" }, request)).text;
      } catch (error) {
        refusals.notice(error, {
          principal: principal.id,
          tokenId: principal.token?.id,
          action: "LoadMemory",
        });
        throw error;
      }
    },
  };
}
