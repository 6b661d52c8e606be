import { existsSync } from "node:fs";
import { join } from "node:path";
import { missingTools } from "../../scripts/toolchains.js";

const missingByTool = new Map<string, boolean>();

/** Whether the machine lacks any of the programs, which it then says. With CI=true nothing is skipped. */
export function lacks(...tools: string[]) {
  if (process.env.CI === "true") return false;
  for (const tool of tools.filter((each) => !missingByTool.has(each))) {
    const missing = missingTools(tool);
    if (missing) console.warn(`Skipping the tests that need ${missing}: not installed.`);
    missingByTool.set(tool, missing !== "");
  }
  return tools.some((tool) => missingByTool.get(tool));
}

/**
 * The options of a test or suite that runs any program but Node and the shell's own utilities:
 * `test("it is cloned", needs("git"), ...)`. `make test` leaves it to `make test-all`.
 */
export function needs(...tools: string[]) {
  return { tags: ["toolchain"], skip: lacks(...tools) };
}

const NODE_24 = join(import.meta.dirname, "../../.tools/node24/bin/node");

/** The Node for tests under `needs("node22")`. */
export const NEWER_NODE = existsSync(NODE_24) ? NODE_24 : "node";
