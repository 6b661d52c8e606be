import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { valueAt } from "../../base/json/values.js";
import type { Audit } from "../../policy/audit/audit.js";
import type { Details } from "../../policy/audit/table.js";
import { type Attempt, CALL_TOOL } from "../../tools/refusals.js";
import type { RpcContext, Rule, Send } from "../service.js";

export type Run = (input: unknown, context: RpcContext, send?: Send<DescMessage>) => unknown;

/** Every other RPC of the operator's is recorded, so a new one is until it is listed here. */
const ONLY_LOOKS = new Set([
  "GetPluginConfig",
  "GetStatus",
  "ListAuditRecords",
  "ListPlugins",
  "ListStacks",
  "ListTokens",
  "ReadCallLog",
  "ReadPluginLog",
]);

type Fields = readonly (readonly [detail: string, path: string])[];

/** The only parts of a request that are recorded. None of them holds a value. */
const OF_REQUEST: Fields = [
  ["name", "name"],
  ["name", "source.value.name"],
  ["name", "plugin"],
  ["id", "id"],
  ["key", "key"],
  ["command", "command"],
  ["stack", "stackId"],
  ["stacks", "stackIds"],
  ["permissions", "permissions"],
  ["tools", "tools"],
  ["accepted", "acceptPermissions"],
  ["link", "link"],
  ["replace", "replace"],
  ["keep_data", "keepData"],
];

/** A revoked token's id comes from here, since a request may hold the token itself by mistake. */
const OF_RESPONSE: Fields = [
  ["name", "name"],
  ["name", "body.value.name"],
  ["token", "token.id"],
  ["permissions", "token.permissions"],
  ["tokens", "ids"],
  ["stack", "event.value.stackId"],
];

/** The handler, made to leave a record if it is an administrative act. */
export function audited(method: DescMethod, needs: Rule, run: Run, audit: Audit): Run {
  if (needs !== "operator" || ONLY_LOOKS.has(method.name)) return run;
  const hasRequest = method.methodKind === "unary" || method.methodKind === "server_streaming";
  return (input, context, send) => {
    const details = hasRequest ? { ...pick(input, OF_REQUEST), source: sourceOf(input) } : {};
    return audit.act({ principal: context.sender.id, action: method.name, details }, async (learn) => {
      const overheard: Send<DescMessage> | undefined =
        send &&
        Object.assign((response: Parameters<Send<DescMessage>>[0]) => {
          learn(pick(response, OF_RESPONSE));
          return send(response);
        }, send);
      const response = await run(input, context, overheard);
      learn(pick(response, OF_RESPONSE));
      return response;
    });
  };
}

/** What a refused RPC was after. It has no context if its caller is unknown. */
export function attemptOf(
  rpc: string,
  request: unknown,
  context: Pick<RpcContext, "principal" | "sender"> | undefined,
  peer: string,
): Attempt {
  const { tool, stack } = pick(request, [
    ["tool", "tool"],
    ["stack", "stackId"],
  ]);
  return {
    principal: context?.principal.id ?? "",
    action: rpc === "StreamTool" || rpc === "Pipeline" ? CALL_TOOL : rpc,
    tokenId: context?.principal.token?.id,
    via: context?.sender === context?.principal ? undefined : context?.sender.id,
    peer: /^(.+):\d+$/.exec(peer)?.[1],
    tool,
    stack,
  };
}

function pick(message: unknown, fields: Fields): Details {
  const found = fields.flatMap(([detail, path]) => {
    const value = valueAt(message, path.split("."));
    const isText = typeof value === "string" || value === true || Array.isArray(value);
    const text = isText ? String(value) : "";
    return text ? [[detail, text]] : [];
  });
  return Object.fromEntries(found);
}

/** Where a plugin is added from. A URL may carry a credential before its host or after its path. */
function sourceOf(request: unknown): string | undefined {
  const source = valueAt(request, ["source", "value"]);
  if (typeof source !== "string") return undefined;
  if (valueAt(request, ["source", "case"]) === "path") return source;
  return source.replace(/^(\w+:\/\/)?.*@/s, "$1").replace(/\?.*/s, "");
}
