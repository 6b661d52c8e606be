import type { Metadata } from "@grpc/grpc-js";
import { Code, TenonError } from "#sdk/errors";
import { type LaunchTokens, unauthenticated } from "../access/credentials.js";
import { clientPrincipal, OPERATOR, type Principal, requirePermission } from "../access/principal.js";
import type { Link } from "../plugins/link.js";
import { callNotOpen } from "../tools/errors.js";
import type { OpenCall } from "../tools/open-call.js";
import type { Rule } from "./service.js";

export interface Identity {
  readonly principal: Principal;
  readonly revoked?: AbortSignal;
  readonly link?: Link;
}

/** Each listener has its own way to tell who is calling. */
export type Authenticate = (metadata: Metadata) => Identity;

export function byLaunchToken(tokens: LaunchTokens<Link>): Authenticate {
  return (metadata) => {
    const token = /^Bearer +(\S+)$/i.exec(header(metadata, "authorization") ?? "")?.[1];
    if (!token) throw unauthenticated('Send the metadata "authorization: Bearer <TENON_TOKEN>"');
    const found = tokens.find(token);
    if (!found) throw unauthenticated("The token is not that of a running plugin");
    if (header(metadata, "tenon-as") !== undefined) throw denied('Only the operator may send "tenon-as"');
    return { principal: found.principal, revoked: found.revoked, link: found.holder };
  };
}

/** Whoever can open the socket is the operator. One who shows a token anyway is taken at their word. */
export function asOperator(byToken: Authenticate): Authenticate {
  return (metadata) => {
    if (header(metadata, "authorization") !== undefined) return byToken(metadata);
    const name = header(metadata, "tenon-as");
    return { principal: name === undefined ? OPERATOR : clientPrincipal(name) };
  };
}

export function authorize(principal: Principal, rule: Rule): void {
  if (typeof rule !== "string") {
    if (!rule.some((permission) => principal.permissions.has(permission)))
      requirePermission(principal, rule[0]);
  } else if (rule !== "operator" && rule !== "plugin") requirePermission(principal, rule);
  else if (principal.kind !== rule) {
    throw denied(
      `Only ${rule === "plugin" ? "a plugin" : "the operator"} may do this, and ${principal.id} is not`,
    );
  }
}

/** The open call that a plugin names by its id. */
export function openCall(link: Link | undefined, callId: string | undefined): OpenCall | undefined {
  if (!callId) return undefined;
  const call = link?.callFor(callId);
  if (call) return call;
  throw callNotOpen();
}

export function header(metadata: Metadata, name: string): string | undefined {
  return metadata.get(name)[0]?.toString();
}

function denied(message: string): TenonError {
  return new TenonError(Code.PermissionDenied, message, { reason: "PERMISSION_MISSING" });
}
