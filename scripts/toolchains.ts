import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** Names those of the programs that this machine lacks; empty if it has all. With CI=true it throws instead. */
export function missingTools(...tools: string[]): string {
  return execFileSync(join(import.meta.dirname, "missing"), tools, { encoding: "utf8", stdio: "pipe" });
}
