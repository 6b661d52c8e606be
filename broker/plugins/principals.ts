import { Code, TenonError } from "#sdk/errors";
import { clientPrincipal, OPERATOR, type Principal, pluginPrincipal } from "../access/principal.js";
import type { Config } from "../config/config.js";
import type { Catalog } from "./catalog.js";

/** The rights that a principal has now, for work that it asked for earlier without a client token. */
export function currentPrincipal(id: string, catalog: Catalog, config: Config): Principal {
  if (id === OPERATOR.id) return OPERATOR;
  const [kind, name = ""] = id.split(":");
  if (kind === "client") return clientPrincipal(name);
  const plugin = catalog.find(name);
  // A manifest that has widened since its last launch counts only once the operator has agreed.
  const permissions =
    plugin &&
    (config.plugin(name).permissions ??
      plugin.supervisor.latest?.plan.permissions ??
      plugin.manifestIfSound()?.permissions);
  if (permissions) return pluginPrincipal(name, permissions);
  const cause = plugin ? "has a manifest that cannot be read" : "is no longer installed";
  throw new TenonError(Code.FailedPrecondition, `${id}, which queued this, ${cause}`, {
    reason: "OWNER_GONE",
  });
}
