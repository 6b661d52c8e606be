import { join } from "node:path";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { ENTRY_POINT_GROUPS, type InstalledEntryPoint } from "../manifest/python-project.js";
import { runStep, type StepDeps } from "../process/steps.js";
import type { Confinement } from "../sandbox/bubblewrap.js";

/** What probe.py says of the interpreter that runs it. */
export interface Interpreter {
  readonly version: string;
  readonly executable: string;
  /** The base installation, which is the same for all of its virtual environments. */
  readonly installation: string;
  readonly prefix: string;
  readonly canMakeVenv: boolean;
  /** Where packages go below a virtual environment made from it. */
  readonly sitePath: string;
  /** Where its packages are installed. */
  readonly siteDirs: readonly string[];
  readonly entryPoints: readonly InstalledEntryPoint[];
}

export const DEFAULT_INTERPRETER = "python3";

export const PROBE = join(PACKAGE_ROOT, "broker/plugins/python/probe.py");
const ADVICE = 'Install Python 3.10 or later, or name one with "python" in config.yaml.';
/** The variables that configure pip, and the tools that choose among several Pythons. */
const TOOL_SETTINGS = /^((PIP|PYENV|ASDF|MISE|XDG)_.+|NETRC|SSH_AUTH_SOCK)$/;
/** These would send an install elsewhere than into its environment. */
const REDIRECTS = /^PIP_(TARGET|PREFIX|ROOT|PYTHON)$/;

export function toolEnvironment(): NodeJS.ProcessEnv {
  const settings = Object.entries(process.env).filter(
    ([name]) => TOOL_SETTINGS.test(name) && !REDIRECTS.test(name),
  );
  return Object.fromEntries(settings);
}

/** Runs probe.py, which imports none of the interpreter's packages. Throws if Python is missing or too old. */
export async function inspect(
  program: string,
  signal: AbortSignal,
  deps: StepDeps,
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
      deps,
    );
  } catch (error) {
    signal.throwIfAborted();
    const cause = messageOf(error).replace(/; (install it|if it has to be built|give each).*/, "");
    throw brokerError("PYTHON_MISSING", `Python cannot be run: ${cause}\n${ADVICE}`);
  }
  const all = <Fact>(key: string): Fact[] => (facts.get(key) ?? []).map((json) => JSON.parse(json));
  const [tooOld] = all<string>("too_old");
  if (tooOld)
    throw brokerError("PYTHON_TOO_OLD", `${program} is Python ${tooOld}, which is too old. ${ADVICE}`);
  const [interpreter] = all<Omit<Interpreter, "entryPoints">>("interpreter");
  if (!interpreter) throw brokerError("PYTHON_MISSING", `${program} is not a Python interpreter. ${ADVICE}`);
  return { ...interpreter, entryPoints: all("entry_point") };
}
