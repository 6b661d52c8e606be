import type { TenonError, Violation } from "#sdk/errors";
import type { Side } from "#sdk/json-form";
import type { Limits } from "../base/config/limits.js";
import { brokerError, tooLarge } from "../base/errors.js";
import { parseExact, stringifyExact } from "../base/json/exact.js";
import { maskSecrets, redactJson } from "../base/json/masking.js";
import { readInput } from "../base/schemas/input.js";
import { CHECK_JSON, describeViolations, type JsonCheck, notChecked } from "../base/schemas/schema.js";
import { andThen } from "../base/waiting.js";
import type { TaskOwner, WorkerPool } from "../base/workers/pool.js";
import type { Task } from "../base/workers/task.js";
import type { Secrets, Tool } from "./tool.js";

export interface PayloadDeps {
  readonly limits: Limits;
  readonly workers: WorkerPool;
}

interface OutputCheck extends JsonCheck {
  readonly secrets: readonly string[];
}

/** The input as the plugin gets it, with defaults filled in. It is a promise only if the check is costly. */
export function checkInput(
  tool: Pick<Tool, "id" | "input">,
  inputJson: string,
  taskOwner: TaskOwner,
  { limits, workers }: PayloadDeps,
): string | Promise<string> {
  checkSize(tool, "input", inputJson, limits);
  const json = inputJson || "{}";
  const check = { schema: tool.input, json, maxDepth: limits.maxJsonDepth, fillDefaults: true };
  return andThen(workers.run(CHECK_JSON, check, taskOwner), (checked) => {
    if (!Array.isArray(checked)) return checked ?? json;
    throw violated(tool, "input", checked);
  });
}

/** The output as the caller gets it. It is a promise only if the check is costly. */
export function checkOutput(
  tool: Tool,
  { outputJson, secrets }: { outputJson: string; secrets: Secrets | undefined },
  taskOwner: TaskOwner,
  { limits, workers }: PayloadDeps,
): string | Promise<string> {
  checkSize(tool, "output", outputJson, limits);
  const json = outputJson || "{}";
  const maxDepth = limits.maxJsonDepth;
  const check = { schema: tool.output, json, maxDepth, fillDefaults: false, secrets: secrets?.masked ?? [] };
  return andThen(workers.run(CHECK_OUTPUT, check, taskOwner), (violations) => {
    if (!violations) return json;
    throw violated(tool, "output", violations);
  });
}

export const CHECK_OUTPUT: Task<OutputCheck, Violation[] | undefined> = {
  at: ["tools/payload", "CHECK_OUTPUT"],
  run(check) {
    const violations = outputViolations(check);
    if (!violations) return undefined;
    // A violation may quote a piece of a secret, which masking the message would miss.
    const masked = redactJson(check.json, (text) => maskSecrets(text, check.secrets));
    if (masked === check.json) return violations;
    return (
      outputViolations({ ...check, json: masked }) ?? [
        { path: "", message: "a part that holds a secret breaks the schema" },
      ]
    );
  },
  // An output may be gone over several times.
  allowance: (check) => 2 * CHECK_JSON.allowance(check),
  overLimit: notChecked,
};

/** An output is good with its `_content`, for which a schema may ask, or without. */
function outputViolations(check: JsonCheck): Violation[] | undefined {
  const whole = CHECK_JSON.run(check);
  if (!Array.isArray(whole)) return undefined;
  const rest = check.schema.json ? withoutContent(check.json, check.maxDepth) : undefined;
  const checked = rest === undefined ? whole : CHECK_JSON.run({ ...check, json: rest });
  return Array.isArray(checked) ? checked : undefined;
}

/** An output's MCP content blocks are no part of what its schema describes. Undefined if it has none. */
function withoutContent(json: string, maxDepth: number): string | undefined {
  if (!json.includes('"_content"')) return undefined;
  const input = readInput(json, maxDepth);
  if (Array.isArray(input)) return undefined;
  const { _content, ...rest } = (input.scan.hasInexactNumbers ? parseExact(json) : input.value) as Record<
    string,
    unknown
  >;
  return _content === undefined ? undefined : stringifyExact(rest);
}

/** Measures the text only when it could be too long: a UTF-16 unit takes at most three bytes. */
export function isLongerThan(maxBytes: number, text: string): boolean {
  return text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes;
}

function checkSize(tool: Pick<Tool, "id">, side: Side, json: string, limits: Limits): void {
  if (isLongerThan(limits.maxPayloadBytes, json))
    throw pastLimit(tool, side, `${Buffer.byteLength(json)} bytes`, limits);
}

export function pastLimit({ id }: Pick<Tool, "id">, side: Side, size: string, limits: Limits): TenonError {
  return tooLarge(
    `The ${side} of ${id} has ${size}, and the limit is ${limits.maxPayloadBytes} (limits.max_payload_bytes)`,
  );
}

export function violated({ id }: Pick<Tool, "id">, side: Side, violations: Violation[]): TenonError {
  const faults = describeViolations(violations);
  return side === "input"
    ? brokerError("INVALID_INPUT", `Bad input for ${id}: ${faults}`, { violations })
    : brokerError("INVALID_OUTPUT", `${id} gave a bad output: ${faults}`, { violations });
}
