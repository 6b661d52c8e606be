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
import type { Definition, Fault } from "./definition.js";
import { TOOL_PREFIX } from "./format.js";
import { compiledTemplate } from "./rendering.js";

/** As many as an error's message shows. */
const MAX_PROBLEMS = 10;

/** Finds the tools that are not among `schemas`, and the literal inputs that break theirs or the workflow's own. */
export async function faultsOfTools(
  { name, steps, triggers, inputSchema }: Definition,
  schemas: ReadonlyMap<string, Schema>,
  maxDepth: number,
  run: RunTask,
): Promise<Fault[]> {
  const faults: Fault[] = [];
  const checkInput = async (at: Fault["path"], tool: string, schema: Schema, json: string): Promise<void> => {
    if (!json.startsWith("{")) return;
    for (const violation of await run(CHECK_LITERALS, { schema, json, maxDepth, fillDefaults: true })) {
      faults.push({
        path: [...at, "input", ...fromPointer(violation.path)],
        message: `bad input for ${tool}: ${describeViolations([violation])}`,
      });
    }
  };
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
    } else await checkInput(["steps", position], tool, schema, input.json);
    // No more would be shown, and each may have taken a thread for as long as it may.
    if (faults.length > before && ++faultySteps === MAX_PROBLEMS) break;
  }
  for (const { number, input } of triggers) {
    if (faults.length < MAX_PROBLEMS)
      await checkInput(["on", number - 1], TOOL_PREFIX + name, inputSchema, input.json);
  }
  return faults;
}

/** A run's input is stored, so a secret cannot be handed to another workflow. */
export function faultsOfSecrets({ steps }: Definition): Fault[] {
  return [...steps.values()]
    .filter(({ entry, secretKeys }) => secretKeys.length > 0 && entry.tool.startsWith(TOOL_PREFIX))
    .map(({ entry, position }) => ({
      path: ["steps", position, "input"],
      message: `a secret cannot be passed to a workflow; give ${entry.tool} a secret of its own`,
    }));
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
    const template = compiledTemplate(check)();
    const holes = [...template.holes, ...template.secrets].map(({ path }) => toPointer(path));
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
