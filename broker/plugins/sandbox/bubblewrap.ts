import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { startFailure } from "../errors.js";
import type { Command } from "../manifest/manifest.js";
import { mountArguments, type View } from "./bind-mounts.js";

/** All that one sandboxed process can reach. */
export interface Confinement extends View {
  readonly network: boolean;
  /** Laid over the command's environment. Undefined takes a variable away. */
  readonly env: NodeJS.ProcessEnv;
}

/** How to start a command in a sandbox. Bubblewrap itself runs outside it, so it is given no environment. */
interface Confined {
  readonly command: Command;
  /** For descriptor 3. It holds the launch token, and anyone can read a command line. */
  readonly options: string;
}

/** Namespaces of its own, and no privilege even if the daemon is root. */
const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1"];
const OWN_FOLDERS = ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"];
// SIGTERM goes to the whole group. Bubblewrap would die of it, and take the plugin along before that could save.
const OUTSIDE = ["/usr/bin/env", "--ignore-signal=TERM"] as const;
// A shell is process 1. Bubblewrap does not wait for its own, whose zombie would linger in a container.
const INSIDE = ["/bin/sh", "-c", '/usr/bin/env --default-signal=TERM -- "$@"; exit', "sh"];
const TRIAL_TIMEOUT_MS = 10_000;

/** The caller starts it in a session of its own, which leaves it without a terminal. */
export function confine(
  command: Command,
  { dir, env }: { dir: string; env: NodeJS.ProcessEnv },
  confinement: Confinement,
): Confined {
  const variables = Object.entries({ ...env, ...confinement.env });
  const options = [
    ...ISOLATION,
    ...(confinement.network ? ["--share-net"] : []),
    ...OWN_FOLDERS,
    ...mountArguments(confinement, dir),
    ...variables.flatMap(([name, value]) => (value === undefined ? [] : ["--setenv", name, value])),
  ];
  // It separates the options, so what followed it would be read as one.
  if (options.some((option) => option.includes("\0")))
    throw startFailure(`${command[0]} could not be run: its environment holds a NUL character`);
  // env would take such a program for a variable.
  const viaShell = command[0].includes("=") ? ["/bin/sh", "-c", 'exec "$0" "$@"'] : [];
  return {
    command: [...OUTSIDE, findProgram("bwrap") ?? "bwrap", "--args", "3", ...INSIDE, ...viaShell, ...command],
    options: options.map((option) => `${option}\0`).join(""),
  };
}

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
  const trial = [...ISOLATION, "--ro-bind", "/", "/", ...OWN_FOLDERS, ...INSIDE, "/bin/sh", "-c", ":"];
  try {
    await promisify(execFile)(bwrap, trial, { env: {}, timeout: TRIAL_TIMEOUT_MS });
    return undefined;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return `bubblewrap does not work here (${stderr?.trim() || message.trim()}). It needs coreutils 8.31 or later, and unprivileged user namespaces, which a container, AppArmor or a systemd unit may forbid`;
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
