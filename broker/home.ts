import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Code, TenonError } from "#sdk/errors";

/** Where everything of one daemon lies. */
export interface Home {
  readonly root: string;
  readonly configFile: string;
  readonly databaseFile: string;
  readonly pluginsDir: string;
  readonly dataDir: string;
  readonly logsDir: string;
  readonly daemonLogFile: string;
  /** The lock, and records of running processes. */
  readonly runDir: string;
  readonly lockFile: string;
  readonly pidFile: string;
  readonly socketDir: string;
  readonly operatorSocket: string;
  readonly pluginSocket: string;
}

/** A socket's path has 104 bytes on macOS and 108 on Linux. grpc-js cuts a longer one silently. */
const MAX_SOCKET_DIR_BYTES = 85;

export function homeAt(path: string): Home {
  const root = resolve(path);
  const runDir = join(root, "run");
  // gRPC libraries also disagree on what a space, "%" or "?" means in a target.
  const fits = /^[\w./-]+$/.test(runDir) && runDir.length <= MAX_SOCKET_DIR_BYTES;
  const digest = createHash("sha256").update(root).digest("hex").slice(0, 16);
  const socketDir = fits ? runDir : `/tmp/tenon-${process.getuid?.()}-${digest}`;
  return {
    root,
    configFile: join(root, "config.yaml"),
    databaseFile: join(root, "tenon.db"),
    pluginsDir: join(root, "plugins"),
    dataDir: join(root, "data"),
    logsDir: join(root, "logs"),
    daemonLogFile: join(root, "logs", "daemon.log"),
    runDir,
    lockFile: join(runDir, "daemon.lock"),
    pidFile: join(runDir, "daemon.pid"),
    socketDir,
    operatorSocket: join(socketDir, "operator.sock"),
    pluginSocket: join(socketDir, "plugins.sock"),
  };
}

export function currentHome(): Home {
  return homeAt(process.env.TENON_HOME || join(homedir(), ".tenon"));
}

/** The gRPC target of the operator's socket. */
export function operatorAddress(home: Home): string {
  checkSocketDir(home);
  return `unix://${home.operatorSocket}`;
}

/** Anyone can make a folder in /tmp first, and would then be sent the operator's secrets. */
export function checkSocketDir({ socketDir, runDir }: Home): void {
  const stats = socketDir === runDir ? undefined : lstatSync(socketDir, { throwIfNoEntry: false });
  if (stats && !(stats.isDirectory() && stats.uid === process.getuid?.())) {
    throw new TenonError(
      Code.PermissionDenied,
      `${socketDir} belongs to someone else, so it cannot hold the sockets`,
    );
  }
}
