import { Code, TenonError } from "#sdk/errors";
import { DEFAULT_CLIENT_PERMISSIONS, PERMISSION_NAMES, type Permission, Permissions } from "./permissions.js";

/** Who a request comes from. It decides both attribution and permission. */
export interface Principal {
  /** "operator", "client:<name>" or "plugin:<name>". */
  readonly id: string;
  readonly kind: "operator" | "client" | "plugin";
  readonly permissions: Permissions;
  /** The client token that these rights come from. What is done with them ends when it does. */
  readonly token?: { readonly id: string; readonly revoked: AbortSignal };
  /** The only stacks that it may use, if it is limited. */
  readonly stackIds?: readonly string[] | undefined;
}

/** The names of plugins and clients. */
export const NAME_PATTERN = /^[a-z0-9][a-z0-9_-]{0,63}$/;
export const NAME_RULE = "1 to 64 of a-z, 0-9, _ and -, beginning with a letter or digit";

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
    throw new TenonError(Code.InvalidArgument, `"${name}" is not a client's name: use ${NAME_RULE}`, {
      reason: "INVALID_NAME",
    });
  }
  return { id: `client:${name}`, kind: "client", permissions: new Permissions(permissions) };
}

export function pluginPrincipal(name: string, permissions: readonly string[]): Principal {
  return { id: `plugin:${name}`, kind: "plugin", permissions: new Permissions(permissions) };
}

export function requirePermission(principal: Principal, permission: Permission): void {
  if (!principal.permissions.has(permission)) throw missingPermission(principal, permission);
}

export function missingPermission(principal: Principal, permission: string): TenonError {
  return new TenonError(Code.PermissionDenied, `${principal.id} lacks the permission ${permission}`, {
    reason: "PERMISSION_MISSING",
  });
}
