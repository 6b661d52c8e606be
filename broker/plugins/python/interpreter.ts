import { join } from "node:path";
import { messageOf } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { startFailure } from "../errors.js";
import { ENTRY_POINT_GROUPS, type InstalledEntryPoint } from "../manifest/python-project.js";
import type { Children } from "../process/children.js";
import { inheritedEnvironment } from "../process/environment.js";
import { runStep } from "../process/steps.js";
import type { Confinement } from "../sandbox/bubblewrap.js";

/** What probe.py says of the interpreter that runs it. */
export interface Interpreter {
  readonly version: string;
  readonly executable: string;
  /** The same for all virtual environments of one installation. */
  readonly installation: string;
  readonly prefix: string;
  readonly canMakeVenv: boolean;
  /** Where packages go below a virtual environment made from it. */
  readonly sitePath: string;
  /** Where its packages are installed. */
  readonly siteDirs: readonly string[];
  readonly entryPoints: readonly InstalledEntryPoint[];
}

export interface StepParts {
  readonly children: Children;
  readonly limits: Limits;
}

export const DEFAULT_INTERPRETER = "python3";

export const PROBE = join(PACKAGE_ROOT, "broker/plugins/python/probe.py");
const ADVICE = 'Install Python 3.10 or later, or name one with "python" in config.yaml.';
/** What pip, and the tools that choose among several Pythons, take their settings from. */
const TOOL_SETTINGS = /^((PIP|PYENV|ASDF|MISE|XDG)_.+|NETRC|SSH_AUTH_SOCK)$/;
/** These would send an install elsewhere than into its environment. */
const REDIRECTS = /^PIP_(TARGET|PREFIX|ROOT|PYTHON)$/;

export function toolEnvironment(): NodeJS.ProcessEnv {
  const settings = Object.entries(process.env).filter(
    ([name]) => TOOL_SETTINGS.test(name) && !REDIRECTS.test(name),
  );
  return { ...inheritedEnvironment(), ...Object.fromEntries(settings) };
}

/** Imports none of the interpreter's packages. Throws if it is missing or too old. */
export async function inspect(
  program: string,
  signal: AbortSignal,
  parts: StepParts,
  confinement?: Confinement,
): Promise<Interpreter> {
  const facts = new Map<string, string[]>();
  const progress = (line: string): void => {
    const [, key, json] = /^tenon-probe (\w+) (.+)$/.exec(line) ?? [];
    if (key && json) facts.set(key, [...(facts.get(key) ?? []), json]);
  };
  const command = [program, "-B", PROBE, ...ENTRY_POINT_GROUPS] as const;
  try {
    await runStep(
      { label: program, command, dir: "/", env: toolEnvironment(), confinement },
      { signal, progress },
      parts,
    );
  } catch (error) {
    signal.throwIfAborted();
    const cause = messageOf(error).replace(/; (install it|if it has to be built|give each).*/, "");
    throw startFailure(`Python cannot be run: ${cause}\n${ADVICE}`, "PYTHON_MISSING");
  }
  const all = <Fact>(key: string): Fact[] => (facts.get(key) ?? []).map((json) => JSON.parse(json));
  const [tooOld] = all<string>("too_old");
  if (tooOld)
    throw startFailure(`${program} is Python ${tooOld}, which is too old. ${ADVICE}`, "PYTHON_TOO_OLD");
  const [interpreter] = all<Omit<Interpreter, "entryPoints">>("interpreter");
  if (!interpreter) throw startFailure(`${program} is not a Python interpreter. ${ADVICE}`, "PYTHON_MISSING");
  return { ...interpreter, entryPoints: all("entry_point") };
}
