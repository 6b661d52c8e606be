import type { CallToolRequest } from "#gen/tools";
import type { ToolCaller } from "../../tools/dispatcher.js";
import type { RpcContext } from "../service.js";
import { actingFor, openCall } from "./authentication.js";

/** A request's own fields win over the metadata of its RPC. */
export function callerOf(request: CallToolRequest, context: RpcContext, patient: boolean): ToolCaller {
  const { sender, link, deadline } = context;
  const call = openCall(link, request.parentCallId) ?? context.call;
  const principal = actingFor(sender, call);
  return {
    principal,
    sender,
    call,
    deadline,
    traceparent: request.traceparent || context.traceparent,
    patient,
  };
}
