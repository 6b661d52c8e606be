import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../config/limits.js";
import { describeViolations } from "../schemas/schema.js";
import { tooLarge } from "./errors.js";
import type { Tool } from "./tool.js";

/** The input as the plugin gets it, with defaults filled in. */
export function checkInput(tool: Tool, inputJson: string, limits: Limits): string {
  checkSize(tool, "input", inputJson, limits);
  const checked = tool.input.check(inputJson || "{}", { maxDepth: limits.maxJsonDepth, fillDefaults: true });
  if (typeof checked === "string") return checked;
  throw new TenonError(Code.InvalidArgument, `Bad input for ${tool.id}: ${describeViolations(checked)}`, {
    reason: "INVALID_INPUT",
    violations: checked,
  });
}

export function checkOutput(tool: Tool, outputJson: string, limits: Limits): string {
  checkSize(tool, "output", outputJson, limits);
  const checked = tool.output.check(outputJson || "{}", {
    maxDepth: limits.maxJsonDepth,
    fillDefaults: false,
  });
  if (typeof checked === "string") return checked;
  throw new TenonError(Code.Internal, `${tool.id} gave a bad output: ${describeViolations(checked)}`, {
    reason: "INVALID_OUTPUT",
    violations: checked,
  });
}

/** Measures the text only when it could be too long: a UTF-16 unit takes at most three bytes. */
export function isLongerThan(maxBytes: number, text: string): boolean {
  return text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes;
}

function checkSize(tool: Tool, side: string, json: string, { maxPayloadBytes }: Limits): void {
  if (!isLongerThan(maxPayloadBytes, json)) return;
  throw tooLarge(
    `The ${side} of ${tool.id} has ${Buffer.byteLength(json)} bytes, ` +
      `and the limit is ${maxPayloadBytes} (limits.max_payload_bytes)`,
  );
}
