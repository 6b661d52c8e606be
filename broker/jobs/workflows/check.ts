import type { Violation } from "#sdk/errors";
import { stringifyExact } from "../../base/json/exact.js";
import { fromPointer, toPointer } from "../../base/json/values.js";
import { didYouMean } from "../../base/nearest.js";
import { describeViolations, type Schema } from "../../base/schemas/schema.js";
import type { Definition, Step } from "./definition.js";
import { Problems } from "./errors.js";

/** Finds the tools that are not among `schemas`, and the literal inputs that break theirs. */
export function checkTools(
  { file, steps }: Definition,
  schemas: ReadonlyMap<string, Schema>,
  maxDepth: number,
): void {
  const problems = new Problems(file.path);
  for (const step of steps.values()) {
    const { tool } = step.entry;
    const schema = schemas.get(tool);
    if (!schema) {
      const hint = didYouMean(tool, schemas.keys());
      problems.add(
        file.lineOf(["steps", step.position, "tool"]),
        `there is no tool "${tool}" that you may call${hint}`,
      );
      continue;
    }
    for (const violation of certainViolations(step, schema, maxDepth)) {
      problems.add(
        file.lineOf(["steps", step.position, "input", ...fromPointer(violation.path)]),
        `bad input for ${tool}: ${describeViolations([violation])}`,
      );
    }
  }
  problems.throwIfAny();
}

/** Those that hold whatever the placeholders turn out to be. */
function certainViolations({ entry, input }: Step, schema: Schema, maxDepth: number): Violation[] {
  if (typeof entry.input === "string") return [];
  const found = schema.check(stringifyExact(entry.input ?? {}), { maxDepth, fillDefaults: true });
  if (typeof found === "string") return [];
  const holes = input.holes.map(({ path }) => toPointer(path));
  const holdsHole = ({ path }: Violation): boolean => holes.some((hole) => isWithin(hole, path));
  // Where no alternative fits, the complaints of each may be due to a placeholder.
  const undecided = found.filter((each) => /anyOf|oneOf/.test(each.message) && holdsHole(each));
  return found.filter(
    (each) =>
      !undecided.some(({ path }) => isWithin(each.path, path)) &&
      (!holdsHole(each) || each.message.startsWith("the property ")),
  );
}

function isWithin(pointer: string, outer: string): boolean {
  return pointer === outer || pointer.startsWith(`${outer}/`);
}
