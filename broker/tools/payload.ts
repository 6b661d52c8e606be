import type { Limits } from "../base/config/limits.js";
import { brokerError, tooLarge } from "../base/errors.js";
import { parseExact, stringifyExact } from "../base/json/exact.js";
import { readInput } from "../base/schemas/input.js";
import { describeViolations } from "../base/schemas/schema.js";
import type { Secrets, Tool } from "./tool.js";

/** The input as the plugin gets it, with defaults filled in. */
export function checkInput(tool: Pick<Tool, "id" | "input">, inputJson: string, limits: Limits): string {
  checkSize(tool, "input", inputJson, limits);
  const checked = tool.input.check(inputJson || "{}", { maxDepth: limits.maxJsonDepth, fillDefaults: true });
  if (typeof checked === "string") return checked;
  throw brokerError("INVALID_INPUT", `Bad input for ${tool.id}: ${describeViolations(checked)}`, {
    violations: checked,
  });
}

export function checkOutput(tool: Tool, outputJson: string, limits: Limits, secrets?: Secrets): string {
  checkSize(tool, "output", outputJson, limits);
  const json = outputJson || "{}";
  const options = { maxDepth: limits.maxJsonDepth, fillDefaults: false };
  const rest = tool.definition.outputSchemaJson ? withoutContent(json, limits) : undefined;
  const checked = tool.output.check(rest ?? json, options);
  if (typeof checked === "string") return json;
  // A schema may ask for `_content` itself.
  if (rest !== undefined && typeof tool.output.check(json, options) === "string") return json;
  // A violation may quote a piece of a secret, which masking the message would miss.
  const masked = secrets?.redactJson(json) ?? json;
  if (masked !== json) checkOutput(tool, masked, limits);
  const violations =
    masked === json ? checked : [{ path: "", message: "a part that holds a secret breaks the schema" }];
  throw brokerError("INVALID_OUTPUT", `${tool.id} gave a bad output: ${describeViolations(violations)}`, {
    violations,
  });
}

/** An output's MCP content blocks are no part of what its schema describes. Undefined if it has none. */
function withoutContent(json: string, { maxJsonDepth }: Limits): string | undefined {
  if (!json.includes('"_content"')) return undefined;
  const input = readInput(json, maxJsonDepth);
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

function checkSize(tool: Pick<Tool, "id">, side: string, json: string, { maxPayloadBytes }: Limits): void {
  if (!isLongerThan(maxPayloadBytes, json)) return;
  throw tooLarge(
    `The ${side} of ${tool.id} has ${Buffer.byteLength(json)} bytes, ` +
      `and the limit is ${maxPayloadBytes} (limits.max_payload_bytes)`,
  );
}
