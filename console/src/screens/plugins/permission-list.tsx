import type { ReactNode } from "react";
import { TokenService } from "#gen/tokens";
import { ACT_AS_CALLER, CALL_PREFIX } from "../../../../broker/base/names.js";
import { useRpc } from "../../api/queries.js";
import classes from "./plugins.module.css";

/** The daemon describes the permissions that a token can have, and these are for plugins alone. */
function describeOwn(permission: string): string | undefined {
  if (permission === "network") return "Reach the network from within the sandbox";
  if (permission === ACT_AS_CALLER) return "Use the rights and the name of whoever calls it";
  return permission.startsWith(CALL_PREFIX) ? `Call ${permission.slice(CALL_PREFIX.length)}` : undefined;
}

export function PermissionList({ permissions }: { readonly permissions: readonly string[] }): ReactNode {
  const known = useRpc(TokenService.method.listPermissions, {}).data?.permissions;
  return (
    <dl className={classes.permissions}>
      {permissions.map((permission) => (
        <div key={permission}>
          <dt className="mono">{permission}</dt>
          <dd>{describeOwn(permission) ?? known?.find(({ name }) => name === permission)?.description}</dd>
        </div>
      ))}
    </dl>
  );
}
