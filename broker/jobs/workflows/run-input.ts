import type { Operation } from "#gen/operations";
import { parseExact, stringifyExact } from "../../base/json/exact.js";

/** The input of a run's operation: all that is needed to carry on after a restart. */
interface RunInput {
  readonly yaml: string;
  readonly inputs: unknown;
  /** How many calls and runs it is inside of. */
  readonly depth: number;
  /** Its caller wrote it, where otherwise the operator added it. */
  readonly inline?: true | undefined;
}

export function writeRunInput(input: RunInput): string {
  return stringifyExact(input);
}

export function readRunInput({ inputJson }: Pick<Operation, "inputJson">): RunInput {
  return parseExact(inputJson) as RunInput;
}
