import type { Metadata } from "@grpc/grpc-js";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Link } from "../../plugins/runtime/link.js";
import type { ClientTokens } from "../../policy/access/client-tokens.js";
import { type LaunchTokens, unauthenticated } from "../../policy/access/credentials.js";
import { clientPrincipal, OPERATOR } from "../../policy/access/principal.js";
import type { Identity } from "../open-requests.js";

/** Each listener has its own way to tell who is calling. Only a token that is not cached gives a promise. */
export type Authenticate = (metadata: Metadata) => Identity | Promise<Identity>;

export function byLaunchToken(tokens: LaunchTokens<Link>): Authenticate {
  return byToken((value) => launched(tokens, value), "The token is not that of a running plugin");
}

/** For the operator's socket, where plugins' tokens are good as well. */
export function byAnyToken(clientTokens: ClientTokens, launchTokens: LaunchTokens<Link>): Authenticate {
  return byToken(
    (value) => launched(launchTokens, value) ?? clientTokens.find(value),
    "The token is unknown, revoked or expired",
  );
}

/** For TCP, where nobody is a plugin or the operator. */
export function byClientToken(tokens: ClientTokens): Authenticate {
  return byToken((value) => tokens.find(value), "The token is unknown, revoked or expired");
}

function launched(tokens: LaunchTokens<Link>, value: string): Identity | undefined {
  const found = tokens.find(value);
  return found && { principal: found.principal, revoked: found.revoked, link: found.holder };
}

type Find = (value: string) => Identity | undefined | Promise<Identity | undefined>;

function byToken(find: Find, whenUnknown: string): Authenticate {
  const accept = (found: Identity | undefined, metadata: Metadata): Identity => {
    if (!found) throw unauthenticated(whenUnknown);
    if (header(metadata, "tenon-as") !== undefined) throw denied('Only the operator may send "tenon-as"');
    return found;
  };
  return (metadata) => {
    const value = /^Bearer +(\S+)$/i.exec(header(metadata, "authorization") ?? "")?.[1];
    if (!value) throw unauthenticated('Send the metadata "authorization: Bearer <TENON_TOKEN>"');
    const found = find(value);
    return found instanceof Promise ? found.then((late) => accept(late, metadata)) : accept(found, metadata);
  };
}

/** Whoever can open the socket is the operator. If they send a token, they get only its rights. */
export function asOperator(withToken: Authenticate): Authenticate {
  return (metadata) => {
    if (header(metadata, "authorization") !== undefined) return withToken(metadata);
    const name = header(metadata, "tenon-as");
    return { principal: name === undefined ? OPERATOR : clientPrincipal(name) };
  };
}

export function header(metadata: Metadata, name: string): string | undefined {
  return metadata.get(name)[0]?.toString();
}

function denied(message: string): TenonError {
  return brokerError("PERMISSION_MISSING", message);
}
