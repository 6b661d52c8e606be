import type { JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/client";

export type JsonObject = Record<string, unknown>;

/** The code of the error that stands in for an answer which can no longer come. */
export const CUT_OFF = -31_000;

const UNCACHED = { ttlMs: 0, cacheScope: "private" };
/** For each method, a result that the client library takes in any revision. */
const BLANKS: Readonly<Record<string, JsonObject>> = {
  "tools/call": { content: [] },
  "tools/list": { tools: [], ...UNCACHED },
  "resources/list": { resources: [], ...UNCACHED },
  "resources/templates/list": { resourceTemplates: [], ...UNCACHED },
  "resources/read": { contents: [], ...UNCACHED },
  "prompts/list": { prompts: [], ...UNCACHED },
  "prompts/get": { messages: [] },
  "completion/complete": { completion: { values: [] } },
};
const AS_SENT = "tenon/asSent";

/** The result as the server sent it. */
export function asSent(result: object): JsonObject {
  return Object(result)._meta?.[AS_SENT] ?? result;
}

/**
 * Makes up for two ways of the client library. It refuses a whole result for one odd part, so it is shown a blank
 * one that carries the real one along. And it waits for ever for an answer whose stream has ended.
 */
export function lenient(transport: Transport): Transport {
  const awaited = new Map<RequestId | undefined, JsonObject>();
  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    const {
      id,
      method = "",
      params,
    }: { id?: RequestId; method?: string; params?: JsonObject } = message as never;
    if (method === "notifications/cancelled") awaited.delete(params?.requestId as RequestId);
    const blank = BLANKS[method];
    if (!blank) return send(message, options);
    awaited.set(id, blank);
    options?.requestSignal?.addEventListener("abort", () => awaited.delete(id));
    const onRequestStreamEnd = (): void => {
      const error = { code: CUT_OFF, message: "The MCP server ended the connection before it answered" };
      if (awaited.has(id)) transport.onmessage?.({ jsonrpc: "2.0", id, error });
    };
    await send(message, { ...options, onRequestStreamEnd }).catch((error: unknown) => {
      awaited.delete(id);
      throw error;
    });
  };
  // The library calls a listener that is there already before it reads the message itself.
  transport.onmessage = (message: JSONRPCMessage) => {
    if ("method" in message) return;
    const blank = awaited.get(message.id);
    awaited.delete(message.id);
    if (!("result" in message) || message.result.resultType === "input_required") return;
    if (blank) message.result = { resultType: "complete", ...blank, _meta: { [AS_SENT]: message.result } };
    else message.result = withoutNulls(message.result) as JsonObject;
  };
  return transport;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The keys whose values are a server's own data, in which null is a value like any other. */
const DATA = /^(structuredContent|_meta|default|const|enum|examples)$/;
/** The keys whose values are schemas by name, and a name may be any of the above. */
const NAMED = /^(properties|patternProperties|definitions|\$defs)$/;

/** Many servers write null for what they mean to leave out. */
export function withoutNulls(value: unknown, holdsNames = false): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
    if (holdsNames) return [[key, withoutNulls(item ?? {})]];
    if (item === null) return key === "default" || key === "const" ? [[key, item]] : [];
    return [[key, DATA.test(key) ? item : withoutNulls(item, NAMED.test(key))]];
  });
  return Object.fromEntries(entries);
}
