import type { Violation } from "#sdk/errors";
import { fromPointer, toPointer } from "../../base/json/values.js";
import { didYouMean } from "../../base/nearest.js";
import {
  CHECK_JSON,
  describeViolations,
  type JsonCheck,
  notChecked,
  type Schema,
} from "../../base/schemas/schema.js";
import type { RunTask, Task } from "../../base/workers/task.js";
import { type Definition, type Fault, REPORT_FAULTS } from "./definition.js";
import { MAX_PROBLEMS } from "./errors.js";
import { compiledTemplate } from "./rendering.js";

/** Finds the tools that are not among `schemas`, and the literal inputs that break theirs. */
export async function checkTools(
  { fileName, yaml, steps }: Definition,
  schemas: ReadonlyMap<string, Schema>,
  maxDepth: number,
  run: RunTask,
): Promise<void> {
  const faults: Fault[] = [];
  let faultySteps = 0;
  for (const { entry, position, input } of steps.values()) {
    const { tool } = entry;
    const schema = schemas.get(tool);
    const before = faults.length;
    if (!schema) {
      const hint = await run(SUGGEST_TOOL, { tool, known: [...schemas.keys()] });
      faults.push({
        path: ["steps", position, "tool"],
        message: `there is no tool "${tool}" that you may call${hint}`,
      });
    } else if (input.json.startsWith("{")) {
      for (const violation of await run(CHECK_LITERALS, {
        schema,
        json: input.json,
        maxDepth,
        fillDefaults: true,
      })) {
        faults.push({
          path: ["steps", position, "input", ...fromPointer(violation.path)],
          message: `bad input for ${tool}: ${describeViolations([violation])}`,
        });
      }
    }
    // No more would be shown, and each may have taken a thread for as long as it may.
    if (faults.length > before && ++faultySteps === MAX_PROBLEMS) break;
  }
  if (faults.length > 0) await run(REPORT_FAULTS, { fileName, yaml, faults });
}

export const SUGGEST_TOOL: Task<{ tool: string; known: readonly string[] }, string> = {
  at: ["jobs/workflows/check", "SUGGEST_TOOL"],
  run: ({ tool, known }) => didYouMean(tool, known),
  allowance: () => 1,
  overLimit: () => "",
};

/** Gives the violations of a step's input that hold whatever its placeholders turn out to be. */
export const CHECK_LITERALS: Task<JsonCheck, Violation[]> = {
  at: ["jobs/workflows/check", "CHECK_LITERALS"],
  run(check) {
    const found = CHECK_JSON.run(check);
    if (!Array.isArray(found)) return [];
    const holes = compiledTemplate(check)().holes.map(({ path }) => toPointer(path));
    const holdsHole = ({ path }: Violation): boolean => holes.some((hole) => isWithin(hole, path));
    // Where no alternative fits, the complaints of each may be due to a placeholder.
    const undecided = found.filter((each) => /anyOf|oneOf/.test(each.message) && holdsHole(each));
    return found.filter(
      (each) =>
        !undecided.some(({ path }) => isWithin(each.path, path)) &&
        (!holdsHole(each) || each.message.startsWith("the property ")),
    );
  },
  allowance: (check) => 2 * CHECK_JSON.allowance(check),
  overLimit: notChecked,
};

function isWithin(pointer: string, outer: string): boolean {
  return pointer === outer || pointer.startsWith(`${outer}/`);
}
