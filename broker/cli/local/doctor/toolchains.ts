import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import semver from "semver";
import { messageOf } from "#sdk/errors";
import type { Config } from "../../../base/config/config.js";
import { type Finding, fault, ok, warning } from "../../../base/finding.js";
import { NODE_RANGE } from "../../../base/version.js";
import type { Manifest } from "../../../plugins/manifest/manifest.js";
import { Children } from "../../../plugins/process/children.js";
import { DEFAULT_INTERPRETER, inspect } from "../../../plugins/python/interpreter.js";
import { findProgram, sandboxProblem } from "../../../plugins/sandbox/bubblewrap.js";

const PYTHON_TIMEOUT_MS = 30_000;

export function checkNode(): Finding {
  const { node } = process.versions;
  if (semver.satisfies(node, NODE_RANGE, { includePrerelease: true })) return ok("node", node);
  return fault("node", `${node} is too old`, `Install Node ${NODE_RANGE}`);
}

export async function checkPython(config: Config, manifests: readonly Manifest[]): Promise<Finding> {
  const neededBy = manifests.filter(({ entry }) => entry.kind === "python").map(({ name }) => name);
  // The records of child processes in the home belong to the daemon, so this keeps its own.
  const recordsDir = mkdtempSync(join(tmpdir(), "tenon-doctor-"));
  try {
    const { limits, python = DEFAULT_INTERPRETER } = config;
    const deps = { limits, children: new Children(recordsDir, limits, pino({ enabled: false })) };
    const found = await inspect(python, AbortSignal.timeout(PYTHON_TIMEOUT_MS), deps);
    if (found.canMakeVenv) return ok("python", `${found.version}, at ${found.executable}`);
    const message = `${found.executable} cannot make virtual environments`;
    return missingProgram(
      "python",
      message,
      "Install its venv module. On Debian: apt install python3-venv",
      neededBy,
    );
  } catch (error) {
    const cause = messageOf(error).replace(/\.?\s*Install Python .*/, "");
    return missingProgram(
      "python",
      cause,
      'Install Python 3.10 or later, or name one with "python" in config.yaml',
      neededBy,
    );
  } finally {
    rmSync(recordsDir, { recursive: true, force: true });
  }
}

/** The programs that manifests look for on the PATH, such as go, cargo or npx. */
export function checkPrograms(manifests: readonly Manifest[]): Finding[] {
  return manifests
    .filter(({ env }) => env.PATH === undefined)
    .flatMap(({ name, entry, build }) => [
      ...(entry.kind === "command" ? checkProgram(entry.command[0], `runs ${name}`, fault) : []),
      // A missing build program is only a warning, because a plugin that is built still runs.
      ...(build ? checkProgram(build[0], `builds ${name}`, warning) : []),
    ]);
}

function checkProgram(program: string, role: string, missing: typeof fault): Finding[] {
  if (program.includes("/")) return [];
  const path = findProgram(program);
  if (path) return [ok("programs", `${path} ${role}`)];
  return [
    missing("programs", `${program}, which ${role}, is not on the PATH`, "Install it, or add it to the PATH"),
  ];
}

export async function checkSandbox(neededBy: readonly string[]): Promise<Finding> {
  const problem = await sandboxProblem();
  if (!problem) return ok("sandbox", "bubblewrap works");
  return missingProgram(
    "sandbox",
    problem,
    "Install bubblewrap on Linux, and allow it user namespaces",
    neededBy,
  );
}

/** Something that is missing is a fault only if a plugin needs it. */
function missingProgram(
  check: string,
  message: string,
  remedy: string,
  neededBy: readonly string[],
): Finding {
  return neededBy.length > 0
    ? fault(check, `${message}. Needed by: ${neededBy.join(", ")}`, remedy)
    : warning(check, `${message}. No plugin is held up by that`, remedy);
}
