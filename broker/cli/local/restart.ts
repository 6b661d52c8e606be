import type { Command } from "commander";
import { Config } from "../../base/config/config.js";
import { brokerError } from "../../base/errors.js";
import { currentHome } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { lastStart } from "../../base/home/start-record.js";
import { planListeners } from "../../daemon/wiring/plans.js";
import { compileRules } from "../../policy/rules/rules.js";
import { stopDaemon } from "../client/daemon-process.js";
import { startAndTell } from "./daemon.js";

export function addCommands(program: Command): void {
  program
    .command("restart")
    .description("stop the daemon, and start it again with the flags that it had")
    .action(restart);
}

async function restart(): Promise<void> {
  const home = currentHome();
  const daemon = runningDaemon(home);
  const start = lastStart(home);
  if (daemon && start?.pid !== daemon.pid) {
    throw brokerError(
      "CANNOT_RESTART",
      `The daemon, pid ${daemon.pid}, was not started by this "tenon start". Restart it with whatever started it, such as systemd`,
    );
  }
  if (daemon && !start?.hasSameDatabase) {
    throw brokerError(
      "CANNOT_RESTART",
      'The daemon was started with another TENON_DATABASE. Set that, or to change it run "tenon stop" and "tenon start"',
    );
  }
  const flags = start?.flags ?? {};
  // A file that the new daemon would refuse must not cost the one that runs.
  const config = Config.load(home);
  planListeners(flags, config);
  await compileRules(config.rules);
  if (daemon) await stopDaemon(home);
  await startAndTell(flags);
}
