import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import type { Home } from "../../broker/base/home/home.js";
import { runDaemon } from "../../broker/daemon/daemon.js";
import { linesOf } from "./lines.js";

/** Is given each record that the daemon logs. */
type OnLog = (record: object) => void;

/** `tenon serve` as a child process. */
export function spawnDaemon([program, ...args]: string[], env: NodeJS.ProcessEnv, onLog: OnLog) {
  const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(child, "close");
  const records = [];
  const ready = new Promise<void>((resolve, reject) => {
    linesOf(child.stderr).on("data", (line) => {
      const record = line.startsWith("{") ? JSON.parse(line) : { msg: line };
      records.push(record);
      onLog(record);
      if (record.msg === "ready") resolve();
    });
    closed.then(() => reject(new Error(`The daemon exited:\n${JSON.stringify(records, null, 1)}`)), reject);
  });
  async function stop(signal: NodeJS.Signals) {
    child.kill(signal);
    await closed;
    return child.exitCode;
  }
  return { child, ready, stop };
}

const SERVE_FLAGS = {
  listen: { type: "string" },
  "http-listen": { type: "string" },
  "mcp-listen": { type: "string" },
  "mcp-anonymous": { type: "boolean" },
} as const;

/** The same daemon on the same sockets, in this process, where it starts in a tenth of the time. */
export function embedDaemon(home: Home, args: string[], databaseUrl: string, onLog: OnLog) {
  const { values } = parseArgs({ args, options: SERVE_FLAGS });
  const shutdown = new AbortController();
  let running: Promise<void>;
  const ready = new Promise<void>((resolve, reject) => {
    running = runDaemon(home, {
      listen: values.listen,
      httpListen: values["http-listen"],
      mcpListen: values["mcp-listen"],
      mcpAnonymous: values["mcp-anonymous"],
      pluginDirs: [],
      databaseUrl,
      logStream: { write: (line) => onLog(JSON.parse(line)) },
      signal: shutdown.signal,
      onReady: () => resolve(),
    });
    running.then(() => reject(new Error("The daemon was stopped before it was ready")), reject);
  });
  async function stop(signal: NodeJS.Signals) {
    if (signal !== "SIGTERM") throw new Error(`To send ${signal}, give the broker ownProcess: true`);
    shutdown.abort();
    // A failed start was reported by `ready`. A failed shutdown is reported here.
    const [start] = await Promise.allSettled([ready]);
    if (start.status === "rejected") return 1;
    await running;
    return 0;
  }
  return { child: undefined, ready, stop };
}
