import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives the run a temporary folder of its own, since a suite that is skipped runs no hook to clean up. */
export default function setup() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-"));
  process.env.TMPDIR = dir;
  return () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
}
