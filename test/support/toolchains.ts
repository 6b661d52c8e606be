import { existsSync } from "node:fs";
import { join } from "node:path";
import { missingTools } from "../../scripts/toolchains.js";

/**
 * For `describe.skipIf(lacks("python3"))` and `test.skipIf(lacks("go", "grpcurl"))`.
 * It says what is missing. With CI=true it fails the file instead.
 */
export function lacks(...tools: string[]) {
  const missing = missingTools(...tools);
  if (missing) console.warn(`Skipping the tests that need ${missing}: not installed.`);
  return missing !== "";
}

const NODE_24 = join(import.meta.dirname, "../../.tools/node24/bin/node");

/** The Node for tests under `lacks("node22")`. */
export const NEWER_NODE = existsSync(NODE_24) ? NODE_24 : "node";
