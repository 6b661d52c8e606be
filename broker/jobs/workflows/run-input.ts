import type { Operation } from "#gen/operations";
import { parseJson } from "#sdk/json-parse";
import { tooLarge } from "../../base/errors.js";
import { parseExact, rawObject, stringifyExact } from "../../base/json/exact.js";
import { allowanceForLength, type RunTask, type Task } from "../../base/workers/task.js";

/** The input of a run's operation: all that is needed to carry on after a restart. */
export interface RunInput {
  readonly yaml: string;
  readonly inputsJson: string;
  /** How many calls and runs it is inside of. */
  readonly depth: number;
  /** Its caller wrote it, where otherwise the operator added it. */
  readonly inline?: true | undefined;
  /** For a workflow with secrets, the principal that may get them, by the id of each step's tool. */
  readonly providers?: Readonly<Record<string, string>> | undefined;
  /** It was not begun by a call of its tool, so the rules have yet to judge it as one. */
  readonly isUnjudged?: true | undefined;
  /** The principal whose rate it has to wait for before it begins. */
  readonly pacedBy?: string | undefined;
}

const BEFORE_INPUTS = ',"inputs":';
const AFTER_INPUTS = ',"depth":';

export const COMPACT_INPUTS: Task<string, string> = {
  at: ["jobs/workflows/run-input", "COMPACT_INPUTS"],
  run: (json) => stringifyExact(parseExact(json)),
  allowance: (json) => 1 + allowanceForLength(json.length),
  overLimit(limit) {
    throw tooLarge(`The run's input could not be read within ${limit}`);
  },
};

export async function writeRunInput(
  { yaml, inputsJson, depth, ...rest }: RunInput,
  run: RunTask,
): Promise<string> {
  return stringifyExact({ yaml, inputs: rawObject(await run(COMPACT_INPUTS, inputsJson)), depth, ...rest });
}

/**
 * The inputs may be large, so they are cut out unparsed. The members have always been written in one order, and
 * the YAML cannot hold the mark that ends it, since its quotes are escaped.
 */
export function readRunInput({ inputJson }: Pick<Operation, "inputJson">): RunInput {
  const start = inputJson.indexOf(BEFORE_INPUTS);
  const end = inputJson.lastIndexOf(AFTER_INPUTS);
  return {
    ...parseJson(inputJson.slice(0, start) + inputJson.slice(end)),
    inputsJson: inputJson.slice(start + BEFORE_INPUTS.length, end),
  };
}
