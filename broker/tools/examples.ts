import { messageOf } from "#sdk/errors";
import { hasReason } from "../base/errors.js";
import { CHECK_JSON, describeViolations, type Schema } from "../base/schemas/schema.js";
import type { RunTask } from "../base/workers/task.js";

export const MAX_EXAMPLES = 16;
const MAX_EXAMPLE_BYTES = 64 * 1024;
const MAX_EXAMPLE_DEPTH = 64;

/** The examples that are inputs of the tool, and why each other one is left out. The tool works without them. */
export async function checkExamples(
  { id, input }: { id: string; input: Schema },
  given: readonly string[],
  run: RunTask,
): Promise<{ examplesJson: string[]; warnings: string[] }> {
  const examplesJson: string[] = [];
  const warnings =
    given.length > MAX_EXAMPLES ? [`Only the first ${MAX_EXAMPLES} examples of ${id} are used`] : [];
  for (const [index, json] of given.slice(0, MAX_EXAMPLES).entries()) {
    try {
      if (json.length > MAX_EXAMPLE_BYTES || Buffer.byteLength(json) > MAX_EXAMPLE_BYTES)
        throw new Error(`it has more than ${MAX_EXAMPLE_BYTES} bytes`);
      const check = { schema: input, json: json || "{}", maxDepth: MAX_EXAMPLE_DEPTH, fillDefaults: true };
      const checked = await run(CHECK_JSON, check);
      if (Array.isArray(checked)) throw new Error(describeViolations(checked));
      examplesJson.push(check.json);
    } catch (error) {
      const isDeep = hasReason(error, "JSON_TOO_DEEP");
      const why = isDeep ? `it is nested more than ${MAX_EXAMPLE_DEPTH} deep` : messageOf(error);
      warnings.push(`Example ${index + 1} of ${id} was left out: ${why}`);
    }
  }
  return { examplesJson, warnings };
}
