import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";

/** What every sandbox has: namespaces of its own, and no privilege even if the daemon is root. */
export const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"];
export const KERNEL_FOLDERS = ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"];

const TRIAL_TIMEOUT_MS = 10_000;

/** Looks on the daemon's own PATH, which no manifest can change. */
export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter(isAbsolute)
    .map((dir) => join(dir, name))
    .find(isProgram);
}

/** Why no plugin can run in the sandbox here, or undefined if they can. It finds out by making one. */
export async function sandboxProblem(): Promise<string | undefined> {
  if (process.platform !== "linux") return "the sandbox needs bubblewrap, which runs only on Linux";
  const bwrap = findProgram("bwrap");
  if (!bwrap) return "bubblewrap (bwrap) is not on the PATH. On Debian and Ubuntu: apt install bubblewrap";
  const trial = [...ISOLATION, "--ro-bind", "/", "/", ...KERNEL_FOLDERS, "/bin/sh", "-c", ":"];
  try {
    await promisify(execFile)(bwrap, trial, { env: {}, timeout: TRIAL_TIMEOUT_MS });
    return undefined;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return `bubblewrap does not work here (${stderr?.trim() || message.trim()}). It needs unprivileged user namespaces, which a container, AppArmor or a systemd unit may forbid`;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
