import { existsSync } from "node:fs";
import { AdminService, type PluginStatus } from "#gen/admin";
import { messageOf } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { type Finding, fault, ok, warning } from "../../../base/finding.js";
import { type Home, operatorAddress } from "../../../base/home/home.js";
import { runningDaemon } from "../../../base/home/pid-file.js";
import { lastStartFailure } from "../../../base/home/start-failure.js";
import { VERSION } from "../../../base/version.js";
import { tryLoadingDaemon } from "../../client/daemon-process.js";

/** On top of the time that the status may wait for plugins. */
const ANSWER_MS = 10_000;

interface DaemonReport {
  readonly findings: Finding[];
  /** Undefined unless a daemon answered. */
  readonly plugins?: PluginStatus[];
}

/** The daemon's code is loaded in another process, since a bad binary may crash the one that loads it. */
export function checkLoading(home: Home): Promise<Finding | undefined> {
  return tryLoadingDaemon(home).then(
    () => undefined,
    (error: unknown) => fault("start", messageOf(error), "No daemon can start until this is fixed"),
  );
}

export function checkLastStart(home: Home): Finding[] {
  const failure = lastStartFailure(home);
  if (failure === undefined || runningDaemon(home)) return [];
  return [
    fault("start", `The last start failed at ${failure}`, "Fix the cause. A start that succeeds clears this"),
  ];
}

export async function checkDaemon(home: Home, hookTimeoutMs: number): Promise<DaemonReport> {
  const pid = runningDaemon(home)?.pid;
  if (pid === undefined) return { findings: [ok("daemon", "Not running")] };
  const lost = [home.operatorSocket, home.pluginSocket].find((socket) => !existsSync(socket));
  const restart = `Unless it is just starting or stopping, restart it. Its log is ${home.daemonLogFile}`;
  if (lost) return { findings: [fault("daemon", `It runs with pid ${pid}, but ${lost} is gone`, restart)] };

  const channel = new Channel(operatorAddress(home));
  try {
    const options = { timeoutMs: hookTimeoutMs + ANSWER_MS };
    const { version, plugins, warnings } = await channel.stub(AdminService).getStatus({}, options);
    const findings = [
      version === VERSION
        ? ok("daemon", `Running with pid ${pid}`)
        : warning("daemon", `It runs ${version}, but ${VERSION} is installed`, "Restart it"),
      ...warnings.map((text) => warning("daemon", text, "Fix or remove what it names")),
      ...plugins.flatMap(checkPlugin),
    ];
    return { findings, plugins };
  } catch (error) {
    const message = `It runs with pid ${pid}, but does not answer: ${messageOf(error)}`;
    return { findings: [fault("daemon", message, restart)] };
  } finally {
    channel.close();
  }
}

function checkPlugin({ name, state, reason, health, replicas }: PluginStatus): Finding[] {
  const readLog = `See "tenon plugin logs ${name}"`;
  if (state === "failed")
    return [fault("plugins", `${name} failed: ${reason}`, `${readLog}, then "tenon plugin load ${name}"`)];
  if (state === "idle" && reason) return [fault("plugins", `${name} did not start: ${reason}`, readLog)];
  if (state === "restarting") return [warning("plugins", `${name} is restarting: ${reason}`, readLog)];
  const lost = replicas.find((replica) => replica.state === "failed");
  if (lost) {
    const remedy = `${readLog}, then "tenon plugin load ${name}"`;
    return [warning("plugins", `Replica ${lost.number} of ${name} failed: ${lost.reason}`, remedy)];
  }
  if (health && !health.healthy)
    return [warning("plugins", `${name} is unhealthy: ${health.message}`, readLog)];
  return [];
}
