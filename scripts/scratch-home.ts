import { execFile, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const ROOT = resolve(import.meta.dirname, "..");
export const BIN = join(ROOT, "bin/tenon.js");

/** Runs the tenon command in the checkout's root, and gives its output. It throws if the command fails. */
export type Tenon = (...args: string[]) => Promise<string>;

/** The tenon command on a temporary home. */
export function scratchTenon(config?: object, bin = BIN): Tenon {
  const { options } = scratchHome(config, bin);
  return async (...args) => (await promisify(execFile)(process.execPath, [bin, ...args], options)).stdout;
}

interface ScratchHome {
  readonly home: string;
  /** What makes a child process use this home. */
  readonly options: { readonly cwd: string; readonly env: NodeJS.ProcessEnv };
}

/** A temporary home. When this process ends, so do the home and any daemon in it. */
export function scratchHome(config?: object, bin = BIN): ScratchHome {
  const home = mkdtempSync(join(tmpdir(), "tenon-"));
  if (config) writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  // The user's own TENON_ADDRESS or TENON_DATABASE would lead to their real data.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TENON_"));
  const options = { cwd: ROOT, env: { ...Object.fromEntries(inherited), TENON_HOME: home } };

  process.once("exit", () => {
    spawnSync(process.execPath, [bin, "stop"], { ...options, timeout: 10_000 });
    rmSync(home, { recursive: true, force: true });
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  return { home, options };
}
