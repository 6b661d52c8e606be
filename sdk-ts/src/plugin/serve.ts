import { setTimeout } from "node:timers/promises";
import { Code, TenonError } from "../errors.js";
import { Connection } from "../services/connection.js";
import { MAX_UINT32 } from "../wire/method.js";
import type { PluginDefinition } from "./definition.js";
import { type Launch, SERVE, type Servable, takeLaunch } from "./launch.js";
import { createLogger } from "./log.js";
import { Session } from "./session.js";

/** How long a plugin lives on after its stream ends or it is told to stop. */
const STOP_MS = 5000;

export interface Plugin extends PluginDefinition, Servable {}

/** Declares a plugin. Make it a module's default export, or pass it to `servePlugin`. */
export function definePlugin(definition: PluginDefinition): Plugin {
  for (const key of ["name", "version"] as const) {
    if (typeof definition[key] !== "string") {
      throw new TenonError(Code.InvalidArgument, `definePlugin needs a ${key}, as a string`);
    }
  }
  const { maxConcurrency = 1 } = definition;
  if (!Number.isInteger(maxConcurrency) || maxConcurrency < 1 || maxConcurrency > MAX_UINT32) {
    throw new TenonError(
      Code.InvalidArgument,
      `maxConcurrency must be a whole number from 1, not ${maxConcurrency}`,
    );
  }
  return Object.assign(definition, {
    [SERVE](this: PluginDefinition, launch: Launch) {
      return serve(this, launch);
    },
  });
}

/** The main function of a plugin that its manifest launches by `command`. It ends the process. */
export function servePlugin(plugin: Plugin): Promise<never> {
  return serve(plugin, takeLaunch());
}

async function serve(plugin: PluginDefinition, { address, token }: Launch): Promise<never> {
  const log = createLogger();
  // These pipes break when the broker dies, and a line of log must not stop the saving of state.
  for (const output of [process.stdout, process.stderr]) output.on("error", () => {});
  const terminated = new Promise<undefined>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => resolve(undefined));
  });

  const session = new Session(plugin, new Connection(address, { token }, log.warn));
  const status = await Promise.race([session.ended, terminated]);
  let failed = status !== undefined && status.code !== 0;
  if (failed) log.warn("The stream to the broker ended: %s", status?.details);

  const overdue = setTimeout(STOP_MS).then(() => Promise.reject(`it took over ${STOP_MS} ms`));
  await Promise.race([session.stop(), overdue]).catch((error) => {
    log.error("deactivate:", error);
    failed = true;
  });
  process.exit(failed ? 1 : 0);
}
