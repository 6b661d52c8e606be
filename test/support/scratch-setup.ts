import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives the run a temporary folder of its own, since a suite that is skipped runs no hook to clean up. */
export default function setup() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-"));
  process.env.TMPDIR = dir;
  // The keys to kept secrets are made here, and not among the developer's own.
  process.env.XDG_CONFIG_HOME = join(dir, "config");
  // Cargo finds this from any folder below, so each library is compiled once for all tests and runs.
  mkdirSync(join(dir, ".cargo"));
  const buildDir = join(import.meta.dirname, "../../.tools/cargo");
  writeFileSync(join(dir, ".cargo/config.toml"), `build.build-dir = ${JSON.stringify(buildDir)}\n`);
  return () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
}
