import { setFlagsFromString } from "node:v8";
import { currentHome } from "../../base/home/home.js";
import { type DaemonOptions, runDaemon } from "../../daemon/daemon.js";
import type { ListenFlags } from "../../daemon/wiring/plans.js";

export interface ServeFlags extends ListenFlags {
  readonly plugins?: string[];
}

/** Makes this process the daemon, until it is told to stop. */
export async function serve(
  flags: ServeFlags,
  options: Pick<DaemonOptions, "logStream" | "onReady">,
): Promise<void> {
  // From the first busy moments V8 concludes that a call's objects live long, and makes them in the old
  // generation from then on. Without this flag the daemon carries 0.7 of the small calls, and 0.85 of the unary
  // ones. test/base/engine.test.ts holds V8 to having it.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const shutdown = new AbortController();
  for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => shutdown.abort());
  // A second Ctrl-C ends the process at once. Plugins then see their streams end, and exit.
  process.once("SIGINT", () => shutdown.abort());
  const { plugins = [], ...listeners } = flags;
  await runDaemon(currentHome(), { ...options, ...listeners, pluginDirs: plugins, signal: shutdown.signal });
  // grpc-js leaves a connection open until its peer closes it too, which a stalled client never does.
  process.exit();
}
