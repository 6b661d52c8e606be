import type { Config } from "../base/config/config.js";
import { brokerError } from "../base/errors.js";
import {
  clientPrincipal,
  OPERATOR,
  type Principal,
  pluginPrincipal,
  triggerPrincipal,
} from "../policy/access/principal.js";
import type { Catalog } from "./catalog.js";
import type { Plugin } from "./plugin.js";

/** The rights that a principal has now, for work that it asked for earlier without a client token. */
export function currentPrincipal(
  id: string,
  catalog: Catalog,
  config: Config,
  elsewhere: (id: string) => readonly string[] | undefined,
): Principal {
  if (id === OPERATOR.id) return OPERATOR;
  const [kind, name = ""] = id.split(":");
  if (kind === "client") return clientPrincipal(name);
  if (kind === "trigger") return triggerPrincipal(name);
  const plugin = catalog.find(name);
  const permissions = plugin ? permissionsOf(plugin, config) : elsewhere(id);
  if (permissions) return pluginPrincipal(name, permissions);
  const cause = plugin ? "has a manifest that cannot be read" : "is no longer installed";
  throw brokerError("OWNER_GONE", `${id}, which queued this, ${cause}`);
}

/** Each installed plugin's permissions, by its principal's id. */
export function pluginPermissions(catalog: Catalog, config: Config): Record<string, readonly string[]> {
  const entries = catalog.all().flatMap((plugin) => {
    const permissions = permissionsOf(plugin, config);
    return permissions ? [[pluginPrincipal(plugin.name, permissions).id, permissions]] : [];
  });
  return Object.fromEntries(entries);
}

/** A manifest that has widened since its last launch counts only once the operator has agreed. */
function permissionsOf(plugin: Plugin, config: Config): readonly string[] | undefined {
  return (
    config.plugin(plugin.name).permissions ??
    plugin.supervisor.permissions ??
    plugin.tryReadManifest()?.permissions
  );
}
