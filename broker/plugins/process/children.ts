import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { Logger } from "pino";
import { messageOf } from "#sdk/errors";
import { holdsArguments } from "../../base/command-line.js";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { endGroup, identify, recordedProcess } from "../../base/processes.js";
import { within } from "../../base/waiting.js";
import type { Command } from "../manifest/manifest.js";
import { type Confinement, confine } from "../sandbox/bubblewrap.js";
import { type Line, readLines } from "./output.js";

/** A process that leads its own group, so that whatever it starts ends with it. */
export interface Child {
  readonly pid: number;
  readonly exited: Promise<Exit>;
  /** Ends the group within a bounded time, and reads the last of its output. It may be called more than once. */
  stop(): Promise<void>;
}

interface Exit {
  readonly succeeded: boolean;
  /** Such as "exited with code 3". */
  readonly how: string;
}

export interface SpawnOptions {
  readonly dir: string;
  /** These are added to the variables that every child inherits. */
  readonly env: NodeJS.ProcessEnv;
  /** If this is set, the process runs in a sandbox. */
  readonly confinement?: Confinement | undefined;
  onLines(stream: "stdout" | "stderr", lines: Line[]): void;
}

/** The daemon's environment holds its user's secrets, so a plugin gets only what any program needs. */
const INHERITED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME",
    "LANG|LANGUAGE|LC_[A-Z]+|TZ",
    "TMPDIR|TMP|TEMP",
    "(CARGO|RUSTUP)_HOME",
    "(HTTP|HTTPS|ALL|NO)_PROXY|(http|https|all|no)_proxy",
    "SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT",
    "GIT_SSL_CAINFO|GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
  ].join("|")})$`,
);

/** A process that left the group may hold the pipes open for ever. */
const LAST_OUTPUT_MS = 500;

/**
 * Starts the daemon's child processes. Each is recorded in a file, so that the next daemon can end it if this one
 * dies.
 */
export class Children {
  readonly #recordsDir: string;
  readonly #limits: Limits;
  readonly #log: Logger;

  constructor(recordsDir: string, limits: Limits, log: Logger) {
    this.#recordsDir = recordsDir;
    this.#limits = limits;
    this.#log = log;
    mkdirSync(recordsDir, { recursive: true });
  }

  /** Ends what an earlier daemon left running. */
  async endOrphans(): Promise<void> {
    const ending = readdirSync(this.#recordsDir).map(async (entry) => {
      const record = join(this.#recordsDir, entry);
      const orphan = recordedProcess(record);
      if (orphan) {
        this.#log.warn({ orphan: orphan.pid }, "orphan_ended");
        await endGroup(orphan.pid, this.#limits.killTimeoutMs);
      }
      rmSync(record, { force: true });
    });
    await Promise.all(ending);
  }

  async spawn(command: Command, options: SpawnOptions): Promise<Child> {
    const { dir, confinement, onLines } = options;
    const [program] = command;
    const child = start(command, options);
    const { pid } = child;
    if (pid === undefined)
      throw brokerError("START_FAILED", explainSpawnError((await once(child, "error"))[0], program, dir));

    const record = join(this.#recordsDir, `${pid}.json`);
    const recorded = writeFile(record, JSON.stringify(identify(pid) ?? {})).catch((error: unknown) =>
      this.#log.warn({ err: error }, "child_not_recorded"),
    );
    const exited = new Promise<Exit>((resolve) =>
      child.once("exit", (code, signal) =>
        resolve({
          succeeded: code === 0,
          how: signal
            ? `was killed by ${signal}`
            : `exited with code ${code}${confinement ? signalBehind(code) : ""}`,
        }),
      ),
    );
    const reading = {
      maxBytes: this.#limits.maxLogLineBytes,
      isRunning: () => child.exitCode === null && child.signalCode === null,
    };
    const outputRead = Promise.all(
      (["stdout", "stderr"] as const).map((stream) =>
        readLines(child[stream], reading, (lines) => onLines(stream, lines)).catch((error: unknown) => {
          if ((error as NodeJS.ErrnoException).code !== "ERR_STREAM_PREMATURE_CLOSE")
            this.#log.warn({ err: error }, "output_not_read");
        }),
      ),
    );

    let stopped: Promise<void> | undefined;
    const stop = async (): Promise<void> => {
      await endGroup(pid, this.#limits.killTimeoutMs);
      await within(LAST_OUTPUT_MS, Promise.all([exited, outputRead]));
      child.stdout.destroy();
      child.stderr.destroy();
      await recorded;
      await rm(record, { force: true });
    };
    return { pid, exited, stop: () => (stopped ??= stop()) };
  }
}

function start(
  command: Command,
  { dir, env: ownEnv, confinement }: SpawnOptions,
): ChildProcessByStdio<null, Readable, Readable> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const env = { ...Object.fromEntries(inherited), ...ownEnv };
  const confined = confinement && confine(command, { dir, env }, confinement);
  const [program, ...args] = confined?.command ?? command;
  const shared = { cwd: dir, detached: true };
  if (!confined) return spawn(program, args, { ...shared, env, stdio: ["ignore", "pipe", "pipe"] });
  const child = spawn(program, args, { ...shared, env: {}, stdio: ["ignore", "pipe", "pipe", "pipe"] });
  // If bubblewrap exits without reading its options, the exit explains why, so the pipe's error is ignored.
  (child.stdio?.[3] as Writable | undefined)?.on("error", () => {}).end(confined.options);
  return child as ChildProcessByStdio<null, Readable, Readable>;
}

/** Like a shell, bubblewrap reports death by a signal as 128 plus the signal's number. */
function signalBehind(code: number | null): string {
  const [name] = Object.entries(constants.signals).find(([, number]) => 128 + number === code) ?? [];
  return name ? ` (${name})` : "";
}

function explainSpawnError(error: NodeJS.ErrnoException, program: string, dir: string): string {
  if (error.code === "EACCES") return `${program} may not be run; make it executable with chmod +x`;
  if (error.code !== "ENOENT") return `${program} could not be run: ${messageOf(error)}`;
  if (!existsSync(dir)) return `${program} could not be run, since its folder ${dir} does not exist`;
  if (holdsArguments(program, dir))
    return `the program "${program}" was not found; give each argument as its own item of the list`;
  if (!program.includes("/"))
    return `the program ${program} was not found on the PATH; install it, or write ./${program} for one in the plugin's folder`;
  return existsSync(program.startsWith("/") ? program : join(dir, program))
    ? `${program} could not be run: the interpreter in its first line was not found, or that line ends in CRLF`
    : `the program ${program} was not found in ${dir}; if it has to be built, "tenon plugin reload" does that`;
}
