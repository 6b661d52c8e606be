import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Code, TenonError } from "./errors.js";
import { Reason } from "./reasons.js";

/** Where the daemon of one home folder listens. */
export interface Sockets {
  /** The lock, records of running processes, and the sockets if their paths fit. */
  readonly runDir: string;
  readonly socketDir: string;
  readonly operatorSocket: string;
  readonly pluginSocket: string;
}

/** A socket's path has 104 bytes on macOS and 108 on Linux. grpc-js cuts a longer one silently. */
const MAX_SOCKET_DIR_BYTES = 85;

export function currentHomeRoot(): string {
  return resolve(process.env.TENON_HOME || join(homedir(), ".tenon"));
}

/** `root` is the home folder's absolute path. */
export function socketsOf(root: string): Sockets {
  const runDir = join(root, "run");
  // gRPC libraries also disagree on what a space, "%" or "?" means in a target.
  const fits = /^[\w./-]+$/.test(runDir) && runDir.length <= MAX_SOCKET_DIR_BYTES;
  const digest = createHash("sha256").update(root).digest("hex").slice(0, 16);
  const socketDir = fits ? runDir : `/tmp/tenon-${process.getuid?.()}-${digest}`;
  return {
    runDir,
    socketDir,
    operatorSocket: join(socketDir, "operator.sock"),
    pluginSocket: join(socketDir, "plugins.sock"),
  };
}

/** The gRPC target of the operator's socket. */
export function operatorAddress(sockets: Sockets): string {
  checkSocketDir(sockets);
  return `unix://${sockets.operatorSocket}`;
}

/** Anyone can make a folder in /tmp first, and would then be sent the operator's secrets. */
export function checkSocketDir({ socketDir, runDir }: Sockets): void {
  const stats = socketDir === runDir ? undefined : lstatSync(socketDir, { throwIfNoEntry: false });
  if (stats && !(stats.isDirectory() && stats.uid === process.getuid?.())) {
    throw new TenonError(
      Code.PermissionDenied,
      `${socketDir} belongs to someone else, so it cannot hold the sockets`,
      { reason: Reason.SocketDirNotOwned },
    );
  }
}
