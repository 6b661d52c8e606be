import { Code, TenonError } from "../errors.js";
import type { BinaryValue, CallToolRequest, Payload, Tool as ToolInfo } from "../gen/tenon/v1/tools_pb.js";
import type { JsonObject } from "../json.js";
import { parseJson } from "../json-parse.js";
import { decodePayload, toPayload } from "../payload.js";
import { MAX_UINT32 } from "../wire/method.js";
import type { Connection } from "./connection.js";
import { allPages } from "./pages.js";
import type { CallObserver } from "./pipeline.js";
import { jsonOf } from "./scope.js";

export type { ToolInfo };

export interface CallOptions extends CallObserver {
  /** The tool's own timeout applies too. */
  timeoutMs?: number;
  /** By default, the stack of the call being handled, else the active one. */
  stackId?: string;
  thinkingMode?: string;
  /** The W3C trace context to continue. By default, that of the call being handled. */
  traceparent?: string;
}

export interface ListToolsOptions {
  category?: string;
  signal?: AbortSignal;
}

/** The input and output of tools, by id. What `tenon tools --types` prints adds to it. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to.
export interface ToolTypes {}

/** The input may be left out only if the tool needs none of it. */
export type TypedArguments<Id extends keyof ToolTypes> =
  Record<never, never> extends ToolTypes[Id]["input"]
    ? [input?: ToolTypes[Id]["input"], options?: CallOptions]
    : [input: ToolTypes[Id]["input"], options?: CallOptions];

/** Keeps a typed tool's wrong input from passing as the input of an untyped one. */
export type Untyped<Id extends string> = [keyof ToolTypes] extends [never]
  ? string
  : Id extends keyof ToolTypes
    ? never
    : Id;

/** It is no JSON, so a broker that knows no Payload refuses the call, and quotes this. */
const NEEDS_NEWER_BROKER = "Upgrade the broker";

/** Finds and calls tools. */
export class ToolCaller {
  readonly #connection: Connection;
  readonly #callId: string;

  /** @internal */
  constructor(connection: Connection, callId: string) {
    this.#connection = connection;
    this.#callId = callId;
  }

  /** A bigint in the input is written exactly. To read such numbers exactly, use `callJson`. */
  call<Id extends keyof ToolTypes>(tool: Id, ...rest: TypedArguments<Id>): Promise<ToolTypes[Id]["output"]>;
  call<Output = JsonObject, Id extends string = string>(
    tool: Untyped<Id>,
    input?: object,
    options?: CallOptions,
  ): Promise<Output>;
  async call(tool: string, input: object = {}, options: CallOptions = {}): Promise<unknown> {
    return parseJson((await this.#send(tool, encodeInput(input), options)) as string);
  }

  /** As `call`, except that what the tool gives as bytes is a Uint8Array in the output, and not base64. */
  async callBinary<Output = JsonObject>(
    tool: string,
    input: object = {},
    options: CallOptions = {},
  ): Promise<Output> {
    const output = await this.#send(tool, encodeInput(input), options, true);
    return typeof output === "string" ? parseJson(output) : (decodePayload(output) as Output);
  }

  /** JSON text in and out, both unchanged. */
  async callJson(tool: string, inputJson: string, options: CallOptions = {}): Promise<string> {
    return this.#send(tool, checkText("inputJson", inputJson), options) as Promise<string>;
  }

  /** The tools that this caller may use, ordered by id. */
  list({ category, signal }: ListToolsOptions = {}): Promise<ToolInfo[]> {
    return allPages(
      (pageToken) =>
        this.#connection.tools.listTools({ category, pageToken }, { signal, callId: this.#callId }),
      (page) => page.tools,
    );
  }

  /** The list now and after each change, until the signal aborts or the loop is left. */
  async *watch(options: ListToolsOptions = {}): AsyncGenerator<ToolInfo[]> {
    const { signal } = options;
    try {
      for await (const _ of this.#connection.tools.watchTools({}, { signal, callId: this.#callId })) {
        yield await this.list(options);
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }

  /**
   * Checks each value here, since one that cannot be encoded would end the stream that all calls share.
   * Only a call that `acceptsBinary` can give a Payload.
   */
  #send(
    tool: string,
    input: string | Payload,
    options: CallOptions,
    acceptsBinary = false,
  ): Promise<string | Payload> {
    const { stackId, thinkingMode, timeoutMs, traceparent } = options;
    const request: CallToolRequest = {
      $typeName: "tenon.v1.CallToolRequest",
      tool: checkText("tool", tool),
      inputJson: typeof input === "string" ? input : NEEDS_NEWER_BROKER,
      input: typeof input === "string" ? undefined : input,
      acceptsBinary,
      parentCallId: this.#callId,
      traceparent: "",
    };
    if (stackId !== undefined) request.stackId = checkText("stackId", stackId);
    if (thinkingMode !== undefined) request.thinkingMode = checkText("thinkingMode", thinkingMode);
    if (traceparent !== undefined) request.traceparent = checkText("traceparent", traceparent);
    if (timeoutMs !== undefined) request.timeoutMs = checkTimeout(timeoutMs);
    return this.#connection.pipeline.call(request, options);
  }
}

function encodeInput(input: object): string | Payload {
  const binaryValues: BinaryValue[] = [];
  const json = jsonOf(input, binaryValues);
  return binaryValues.length > 0 ? toPayload(json, binaryValues) : json;
}

function checkText(name: string, value: string): string {
  if (typeof value === "string") return value;
  throw new TenonError(Code.InvalidArgument, `${name} must be a string, not ${typeof value}`);
}

function checkTimeout(timeoutMs: number): number {
  if (timeoutMs > 0) return Math.min(Math.ceil(timeoutMs), MAX_UINT32);
  throw new TenonError(Code.InvalidArgument, `timeoutMs must be above 0, not ${timeoutMs}`);
}
