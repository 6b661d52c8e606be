import type { AdminService } from "#gen/admin";
import { invalidRequest } from "../../base/errors.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { TOOL_PREFIX } from "../../jobs/workflows/format.js";
import type { Catalog } from "../../plugins/catalog.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { Rpcs } from "../service.js";

type SecretRpcs = Pick<
  Rpcs<typeof AdminService>,
  "setPluginSecret" | "listSecrets" | "deleteSecret" | "rotateSecretKey"
>;

/** The part of AdminService that is about secrets. */
export function secretRpcs(secrets: Secrets, catalog: Catalog): SecretRpcs {
  return {
    async setPluginSecret({ name, key, value, keep }) {
      const plugin = name.startsWith(TOOL_PREFIX) ? undefined : await catalog.lookUp(name);
      if (!key) throw invalidRequest("The request has no key");
      // A workflow may get its secrets before it is added, so that its first firing has them.
      if (!plugin && !NAME_PATTERN.test(name.slice(TOOL_PREFIX.length)))
        throw invalidRequest(`A workflow's name has ${NAME_RULE}`);
      const undo = plugin ? plugin.setup.giveSecret(key, value) : secrets.give(name, key, value);
      // A value that ends the plugin is never kept.
      await plugin?.applySettings(undo);
      if (!keep) return {};
      try {
        await secrets.keep(name, key, value);
        return {};
      } catch (error) {
        undo();
        plugin?.sendContext();
        throw error;
      }
    },
    listSecrets: ({ name }) => ({
      secrets: secrets
        .list()
        .flatMap(({ owner, ...rest }) => (name === "" || owner === name ? [{ name: owner, ...rest }] : [])),
    }),
    async deleteSecret({ name, key }) {
      await secrets.delete(name, key);
      await catalog.find(name)?.applySettings(() => {});
      return {};
    },
    rotateSecretKey: () => secrets.rotate(),
  };
}
