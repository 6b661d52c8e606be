import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The first start on a machine prepares Python. */
export const START_MS = 300_000;

export function fixture(path) {
  return readFileSync(join(import.meta.dirname, "plugins", path), "utf8");
}

export async function statusOf(broker, name) {
  return (await broker.admin.getStatus({})).plugins.find((plugin) => plugin.name === name);
}

export async function runCommand(broker, plugin, [command, ...args]) {
  const result = { code: undefined, stdout: "", stderr: "" };
  const request = { plugin, command, args, workingDirectory: broker.dir };
  for await (const { body } of broker.admin.runPluginCommand(request)) {
    if (body.case === "exitCode") result.code = body.value;
    if (body.case !== "output") continue;
    result.stdout += Buffer.from(body.value.stdout);
    result.stderr += Buffer.from(body.value.stderr);
  }
  return result;
}
