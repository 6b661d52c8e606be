import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import {
  CONFINED,
  DEFAULT_CLIENT_PERMISSIONS,
  NAME_PATTERN,
  NAME_RULE,
  PERMISSION_NAMES,
} from "../../base/names.js";
import { Permissions } from "./permissions.js";

/** Who a request comes from. It decides both attribution and permission. */
export interface Principal {
  /** "operator", "client:<name>", "plugin:<name>" or "trigger:<name>". */
  readonly id: string;
  readonly kind: "operator" | "client" | "plugin" | "trigger";
  readonly permissions: Permissions;
  /** The client token that these rights come from. What is done with them ends when it does. */
  readonly token?: { readonly id: string; readonly revoked: AbortSignal };
  /** The console session that it acts in. Its open requests end when that does, but not what it queued. */
  readonly session?: { readonly id: string; readonly ended: AbortSignal };
  /** The stacks that its token is limited to. A request's limit is that of its Caller. */
  readonly stackIds?: readonly string[] | undefined;
  /** It is trusted no more than any of these principals. */
  readonly cappedBy?: readonly string[];
  /** Set while `permissions` includes some that it has only for the work at hand. */
  readonly loan?: { readonly own: Permissions; readonly lent: readonly string[] };
}

export const OPERATOR: Principal = {
  id: "operator",
  kind: "operator",
  permissions: new Permissions(PERMISSION_NAMES),
};

export function clientPrincipal(
  name: string,
  permissions: readonly string[] = DEFAULT_CLIENT_PERMISSIONS,
): Principal {
  if (!NAME_PATTERN.test(name)) {
    throw brokerError("INVALID_NAME", `"${name}" is not a client's name: use ${NAME_RULE}`);
  }
  return { id: `client:${name}`, kind: "client", permissions: new Permissions(permissions) };
}

export function pluginPrincipal(name: string, permissions: readonly string[]): Principal {
  return { id: `plugin:${name}`, kind: "plugin", permissions: new Permissions(permissions) };
}

/** It has no rights of its own. Each run is lent those that the steps of its workflow name. */
export function triggerPrincipal(name: string): Principal {
  return { id: `trigger:${name}`, kind: "trigger", permissions: new Permissions([CONFINED]) };
}

/** A confined principal with these permissions besides its own, in place of any that it was lent before. */
export function lend(principal: Principal, lent: readonly string[]): Principal {
  const own = principal.loan?.own ?? principal.permissions;
  if (!own.isConfined) return principal;
  return { ...principal, permissions: new Permissions(own.list, lent), loan: { own, lent } };
}

export function missingPermission(principal: Principal, permission: string): TenonError {
  return brokerError("PERMISSION_MISSING", `${principal.id} lacks the permission ${permission}`);
}
