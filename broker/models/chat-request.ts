import type { LlmSettings } from "../base/config/llm.js";
import { brokerError } from "../base/errors.js";
import { parseExact, stringifyExact } from "../base/json/exact.js";
import { isObject } from "../base/json/values.js";
import { fieldChecker, LABEL, range, rejectFields } from "../base/schemas/fields.js";
import { compileSchema, describeViolations, type Schema } from "../base/schemas/schema.js";
import type { ChatAnswer } from "./answers.js";
import { quote } from "./errors.js";

export interface Chat {
  readonly messages: readonly { readonly role: string; readonly content: string }[];
  readonly temperature?: number | undefined;
  readonly maxTokens?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly schemaJson?: string | undefined;
}

const checkFields = fieldChecker<Chat>({
  messages: { minItems: 1, items: { properties: { role: { enum: ["system", "user", "assistant"] } } } },
  temperature: range(0, 2),
  maxTokens: range(1, 2 ** 31 - 1),
  thinkingMode: LABEL,
});

/** Throws if the chat cannot be sent. Returns the schema that its answer must fit, if it has one. */
export function checkChat(chat: Chat): Schema | undefined {
  checkFields(chat);
  const { schemaJson } = chat;
  if (!schemaJson?.trim()) return undefined;
  const schema = compileSchema(schemaJson);
  const source: unknown = JSON.parse(schemaJson);
  if (!isObject(source) || ![source.type ?? "object"].flat().includes("object")) {
    rejectFields({
      schema_json: "must describe an object. Put a list or a single value in a property of one",
    });
  }
  return schema;
}

/** The request in the OpenAI wire format, as text, so that the schema's numbers stay exact. */
export function chatBody(chat: Chat, model: string, { maxTokensField }: LlmSettings): string {
  const { messages, temperature, maxTokens, thinkingMode, schemaJson } = chat;
  const fields = {
    model,
    messages: messages.map(({ role, content }) => ({ role, content })),
    temperature,
    [maxTokensField]: maxTokens,
    reasoning_effort: thinkingMode || undefined,
    response_format: schemaJson?.trim()
      ? { type: "json_schema", json_schema: { name: "answer", schema: parseExact(schemaJson) } }
      : undefined,
  };
  return stringifyExact(
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
  );
}

/** The answer's JSON text, once it is known to fit the schema. */
export function checkedJson({ content, finishReason }: ChatAnswer, schema: Schema, maxDepth: number): string {
  const checked = schema.check(withoutFence(content.trim()), { maxDepth, fillDefaults: false });
  if (typeof checked === "string") return checked;
  const cause =
    finishReason === "length"
      ? "it was cut off at the limit on tokens. Raise max_tokens"
      : describeViolations(checked);
  throw brokerError(
    "MODEL_OUTPUT_INVALID",
    `The model's answer does not fit the schema: ${cause}. It answered "${quote(content)}"`,
    { violations: checked },
  );
}

/** Where a server does not enforce the format, models put their JSON in a Markdown code block. */
function withoutFence(text: string): string {
  return /^```(?:json)?(.*)```$/is.exec(text)?.[1]?.trim() ?? text;
}
