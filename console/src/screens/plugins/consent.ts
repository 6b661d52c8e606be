import type { PluginEvent, PluginStatus } from "#gen/admin";
import { TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { parseJson } from "../../text/json.js";

interface Listeners {
  onProgress(line: string): void;
  /** Gives true if the person grants these further permissions. */
  ask(permissions: readonly string[]): Promise<boolean>;
}

/**
 * Runs a change of a plugin, and runs it again with exactly the permissions that a person has agreed to.
 * Gives undefined if they decline.
 */
export async function withConsent(
  attempt: (acceptPermissions: string[]) => AsyncIterable<PluginEvent>,
  { onProgress, ask }: Listeners,
): Promise<PluginStatus | undefined> {
  const accepted: string[] = [];
  for (;;) {
    try {
      let plugin: PluginStatus | undefined;
      for await (const { body } of attempt([...accepted])) {
        if (body.case === "progress") onProgress(body.value);
        else plugin = body.value;
      }
      return plugin;
    } catch (thrown) {
      const { reason, detailsJson } = TenonError.from(thrown);
      if (reason !== Reason.PermissionsWidened || !detailsJson) throw thrown;
      const { permissions } = parseJson(detailsJson) as { permissions: string[] };
      if (!(await ask(permissions))) return undefined;
      accepted.push(...permissions);
    }
  }
}
