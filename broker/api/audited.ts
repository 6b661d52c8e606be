import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { listOf, valueAt } from "../base/json/values.js";
import { describeOrigin, type Origin } from "../plugins/install/origin.js";
import type { Caller } from "../policy/access/caller.js";
import type { Audit } from "../policy/audit/audit.js";
import { CALL_TOOL, type Refused } from "../policy/audit/refusals.js";
import type { Details } from "../policy/audit/table.js";
import type { Send } from "./service.js";

type Fields = readonly (readonly [detail: string, path: string])[];

/** The only parts of a request that are recorded. None of them holds a value. */
const OF_REQUEST: Fields = [
  ["name", "name"],
  ["name", "source.value.name"],
  ["name", "plugin"],
  ["id", "id"],
  ["ids", "ids"],
  ["key", "key"],
  ["command", "command"],
  ["tool", "tool"],
  ["entity", "entity"],
  ["stack", "stackId"],
  ["stacks", "stackIds"],
  ["permissions", "permissions"],
  ["tools", "tools"],
  ["only", "only"],
  ["reason", "reason"],
  ["accepted", "acceptPermissions"],
  ["link", "link"],
  ["replace", "replace"],
  ["keep_data", "keepData"],
  ["keep", "keep"],
];

const OF_RESPONSE: Fields = [
  ["name", "name"],
  ["name", "body.value.name"],
  ["origin", "body.value.installed.origin"],
  ["digest", "body.value.installed.digest"],
  ["signer", "body.value.installed.signer"],
  ["token", "token.id"],
  ["permissions", "token.permissions"],
  ["run", "runId"],
  ["tool", "tool"],
  ["caller", "caller"],
  ["applied", "applied"],
  ["stack", "event.value.stackId"],
];

/** Runs an administrative act, and leaves a record of it. `run` has to send through the function that it is given. */
export function audited<Response>(
  audit: Audit,
  { method, input, caller }: { method: DescMethod; input: unknown; caller: Caller },
  send: Send<DescMessage> | undefined,
  run: (send: Send<DescMessage> | undefined) => Response | Promise<Response>,
): Promise<Response> {
  const hasRequest = method.methodKind === "unary" || method.methodKind === "server_streaming";
  const { session } = caller.principal;
  const details = {
    ...(hasRequest && { ...pick(input, OF_REQUEST), source: sourceOf(input), keys: changedKeysOf(input) }),
    ...(session && viaConsole(session.id)),
  };
  return audit.act({ principal: caller.senderId, action: method.name, details }, async (learn) => {
    const recordingSend =
      send &&
      Object.assign((response: Parameters<Send<DescMessage>>[0]) => {
        learn(pick(response, OF_RESPONSE));
        return send(response);
      }, send);
    const response = await run(recordingSend);
    learn(pick(response, OF_RESPONSE));
    // A revoked token's id comes from here, since a request may hold the token itself by mistake.
    learn(pick(response, [[method.name === "RevokeTokens" ? "tokens" : "ids", "ids"]]));
    return response;
  });
}

export function viaConsole(sessionId: string): Details {
  return { via: "console", session: sessionId };
}

/** What a refused RPC asked for. It has no caller if its token is not good. */
export function refusedRpc(rpc: string, request: unknown, caller: Caller | undefined, peer = ""): Refused {
  const { tool, stack } = pick(request, [
    ["tool", "tool"],
    ["stack", "stackId"],
  ]);
  const action = rpc === "StreamTool" || rpc === "Pipeline" ? CALL_TOOL : rpc;
  return { caller, action, peer: /^(.+):\d+$/.exec(peer)?.[1], tool, stack };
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

/** Where a plugin is added from. */
function sourceOf(request: unknown): string | undefined {
  const source = valueAt(request, ["source"]);
  return typeof valueAt(source, ["value"]) === "string" ? describeOrigin(source as Origin) : undefined;
}

/** The keys of a plugin's config that are changed together. */
function changedKeysOf(request: unknown): string | undefined {
  const keys = listOf(valueAt(request, ["changes"])).map((change) => valueAt(change, ["key"]));
  return String(keys) || undefined;
}
