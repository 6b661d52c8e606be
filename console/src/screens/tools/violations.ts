import type { TenonError, Violation } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { fromPointer, valueAt } from "../../../../broker/base/json/values.js";
import { jsonProblem, parseMarked } from "../../text/json.js";

/** What a failed call found wrong with its input, less what has been edited since. */
export function standingViolations(
  error: TenonError | undefined,
  sentJson: string,
  json: string,
): Violation[] {
  // The paths of other failures, such as INVALID_OUTPUT, do not lead into the input.
  if (error?.reason !== Reason.InvalidInput && error?.reason !== Reason.ToolFailed) return [];
  if (json === sentJson) return [...error.violations];
  if (jsonProblem(sentJson) || jsonProblem(json)) return [];
  const [sent, now] = [parseMarked(sentJson), parseMarked(json)];
  const textAt = (root: unknown, path: string): string => JSON.stringify(valueAt(root, fromPointer(path)));
  const edited = error.violations.filter(({ path }) => textAt(sent, path) !== textAt(now, path));
  return error.violations.filter(
    ({ path }) => !edited.some((each) => `${path}/`.startsWith(`${each.path}/`)),
  );
}
