import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { brokerError } from "../../base/errors.js";
import type { Command } from "../manifest/manifest.js";
import { mountArguments, type SandboxFiles } from "./bind-mounts.js";

/** All that one sandboxed process can reach. */
export interface Confinement extends SandboxFiles {
  readonly network: boolean;
  /** These override the command's environment. A value of undefined removes the variable. */
  readonly env: NodeJS.ProcessEnv;
}

/** How to start a command in a sandbox. Bubblewrap itself runs outside it, so it is given no environment. */
interface Confined {
  readonly command: Command;
  /** Bubblewrap reads these from descriptor 3, since they hold the launch token and anyone can read a command line. */
  readonly options: string;
}

/** The sandbox gets its own namespaces, and no privileges even if the daemon is root. */
const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1"];
const OWN_FOLDERS = ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"];
// SIGTERM goes to the whole group. Bubblewrap must ignore it, or its death would kill the plugin before it could save.
const OUTSIDE = ["/usr/bin/env", "--ignore-signal=TERM"] as const;
// A shell is process 1, because bubblewrap does not reap its own init process, whose zombie would linger in a
// container.
const INSIDE = ["/bin/sh", "-c", '/usr/bin/env --default-signal=TERM -- "$@"; exit', "sh"];
const TRIAL_TIMEOUT_MS = 10_000;

/** The caller must start the result in a new session, so that it has no controlling terminal. */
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
  // NUL separates the options, so text after one would be read as another option.
  if (options.some((option) => option.includes("\0")))
    throw brokerError(
      "START_FAILED",
      `${command[0]} could not be run: its environment holds a NUL character`,
    );
  // env would take a program whose name holds "=" for a variable.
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

/** Makes a trial sandbox. Returns why it failed, or undefined if it worked. */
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
