import type { LlmSettings } from "../base/config/llm.js";
import { brokerError } from "../base/errors.js";
import { parseExact, rawObject, stringifyExact } from "../base/json/exact.js";
import { isObject } from "../base/json/values.js";
import { fieldChecker, LABEL, range, rejectFields } from "../base/schemas/fields.js";
import {
  CHECK_JSON,
  describeViolations,
  notCompiled,
  type Schema,
  VALIDATE_SCHEMA,
} from "../base/schemas/schema.js";
import type { RunTask, Task } from "../base/workers/task.js";
import type { ChatAnswer } from "./answers.js";
import { quote } from "./errors.js";

export interface Chat {
  readonly messages: readonly { readonly role: string; readonly content: string }[];
  readonly temperature?: number | undefined;
  readonly maxTokens?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly schemaJson?: string | undefined;
}

/** The finish reasons that explain an answer better than its violations do. */
const EARLY_ENDS: ReadonlyMap<string, string> = new Map([
  ["length", "it was cut off at the limit on tokens. Raise max_tokens"],
  ["refusal", "the model refused"],
  ["content_filter", "the server's content filter stopped it"],
]);

const checkFields = fieldChecker<Chat>({
  messages: { minItems: 1, items: { properties: { role: { enum: ["system", "user", "assistant"] } } } },
  temperature: range(0, 2),
  maxTokens: range(1, 2 ** 31 - 1),
  thinkingMode: LABEL,
});

/** Throws if the chat cannot be sent. Returns the schema that its answer must fit, if it has one. */
export async function checkChat(chat: Chat, run: RunTask): Promise<Schema | undefined> {
  checkFields(chat);
  const json = chat.schemaJson;
  return json?.trim() ? { json: await run(READ_ANSWER_SCHEMA, { json }) } : undefined;
}

/** Gives the schema without white space, or throws why an answer cannot be held to it. */
export const READ_ANSWER_SCHEMA: Task<Schema, string> = {
  at: ["models/chat-request", "READ_ANSWER_SCHEMA"],
  run(schema) {
    VALIDATE_SCHEMA.run(schema);
    const source = parseExact(schema.json);
    if (!isObject(source) || ![source.type ?? "object"].flat().includes("object")) {
      rejectFields({
        schema_json: "must describe an object. Put a list or a single value in a property of one",
      });
    }
    return stringifyExact(source);
  },
  allowance: VALIDATE_SCHEMA.allowance,
  overLimit: notCompiled,
};

/**
 * Some servers ignore `response_format`, and others enforce it without showing the model the schema. No message
 * is added, since some models' templates refuse a system message, or two of one role in a row.
 */
export function withSchemaInPrompt(chat: Chat, schema: Schema): Chat {
  const roles = chat.messages.map(({ role }) => role);
  const index = roles[0] === "system" ? 0 : Math.max(0, roles.lastIndexOf("user"));
  const request = `Answer with one JSON object, and nothing else. It must fit this JSON Schema:\n${schema.json}`;
  const messages = chat.messages.map(({ role, content }, at) => ({
    role,
    content: at === index ? `${content}\n\n${request}` : content,
  }));
  return { ...chat, messages };
}

/** The request in the OpenAI wire format, as text, so that the schema's numbers stay exact. */
export function chatBody(
  chat: Chat,
  schema: Schema | undefined,
  model: string,
  { maxTokensField }: LlmSettings,
): string {
  const { messages, temperature, maxTokens, thinkingMode } = chat;
  const fields = {
    model,
    messages: messages.map(({ role, content }) => ({ role, content })),
    temperature,
    [maxTokensField]: maxTokens,
    reasoning_effort: thinkingMode || undefined,
    response_format: schema && {
      type: "json_schema",
      json_schema: { name: "answer", schema: rawObject(schema.json) },
    },
  };
  return stringifyExact(
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
  );
}

/** The answer's JSON text, once it is known to fit the schema. */
export async function checkedJson(
  { content, finishReason }: ChatAnswer,
  schema: Schema,
  maxDepth: number,
  run: RunTask,
): Promise<string> {
  const json = jsonIn(content);
  const checked = await run(CHECK_JSON, { schema, json, maxDepth, fillDefaults: false });
  if (!Array.isArray(checked)) return json;
  const cause = EARLY_ENDS.get(finishReason) ?? describeViolations(checked);
  throw brokerError(
    "MODEL_OUTPUT_INVALID",
    `The model's answer does not fit the schema: ${cause}. It answered "${quote(content)}"`,
    { violations: checked },
  );
}

/**
 * Where a server does not enforce the format, models think aloud first, and put their JSON in a Markdown code
 * block, often with a sentence around it.
 */
function jsonIn(content: string): string {
  const text = content.replace(/^\s*<think>.*?<\/think>/s, "").trim();
  const [open, close] = [text.indexOf("```"), text.lastIndexOf("```")];
  if (text.startsWith("{")) return leadingObject(text);
  if (close < open + 3) return text;
  return text
    .slice(open + 3, close)
    .replace(/^json/i, "")
    .trim();
}

/** Leaves out a remark that follows the object. */
function leadingObject(text: string): string {
  let depth = 0;
  let isInString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return text.slice(0, at + 1);
  }
  return text;
}
