import type { Limits } from "../../base/config/limits.js";
import { SMALL_BYTES } from "../../base/memory-budget.js";
import { andThen } from "../../base/waiting.js";
import type { TaskOwner, WorkerPool } from "../../base/workers/pool.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import type { Tool } from "../../tools/tool.js";
import type { RpcContext } from "../service.js";
import { callOnce, callOptionsIn } from "../services/tools.js";
import { DECODE_INPUT, ENCODE_OUTPUT } from "./tasks.js";

export interface TypedDeps {
  readonly dispatcher: Dispatcher;
  readonly workers: WorkerPool;
  readonly limits: Limits;
}

export interface TypedRequest {
  readonly tool: string;
  readonly bytes: Uint8Array;
}

/** Calls a tool with an encoded input, and gives its encoded output. */
export async function callTyped(
  { tool: toolId, bytes }: TypedRequest,
  context: RpcContext,
  { dispatcher, workers, limits: { maxJsonDepth, maxPayloadBytes } }: TypedDeps,
): Promise<Uint8Array> {
  let called: { tool: Tool; owner: TaskOwner } | undefined;
  let inputLength = 0;
  /** JSON can be far longer than the message that it comes from. */
  const counted = (json: string): string => {
    if (json.length > SMALL_BYTES) context.memory.addOrRefuse(json.length - inputLength);
    inputLength = json.length;
    return json;
  };
  const decodeInput = (tool: Tool, owner: TaskOwner): string | Promise<string> => {
    called = { tool, owner };
    const input = { toolId, schema: tool.input, bytes, maxJsonDepth, maxPayloadBytes };
    return andThen(workers.run(DECODE_INPUT, input, owner), counted);
  };
  const request = { tool: toolId, inputJson: "", decodeInput, ...callOptionsIn(context) };
  const json = String(await callOnce(dispatcher, request, context));
  // A call that succeeded had its input decoded, and last of all for the version of the tool that ran.
  const { tool, owner } = called as NonNullable<typeof called>;
  const encoded = workers.run(ENCODE_OUTPUT, { toolId, schema: tool.output, json }, owner);
  if (encoded instanceof Promise) context.memory.add(json.length);
  return encoded;
}
