import type { PluginMessage, Registration } from "#gen/plugin";
import { maskValue, type Redact, redactJson, rewriteJson } from "../../base/json/masking.js";
import { isObject } from "../../base/json/values.js";
import { MCP_METHODS } from "../../base/mounts/methods.js";
import { MAX_INLINE_STEPS, OVER_BUDGET, withinBudget } from "../../base/step-budget.js";

export type { Redact };

/** Masks secrets in a plugin's message, in place, before any other part of the broker sees it. */
export function redactMessage(answer: PluginMessage["body"], redact: Redact): void {
  switch (answer.case) {
    // Results reach the caller unchanged. The results of hooks are masked where they are used.
    case "resultJson":
    case "result":
    case "commandOutput":
    case "exitCode":
    case undefined:
      return;
    case "progress":
      mask(answer.value, ["message"], redact);
      return;
    case "hello":
      mask(answer.value, ["version", "description"], redact);
      answer.value.capabilities = answer.value.capabilities.map(redact);
      return;
    case "health":
      mask(answer.value, ["message"], redact);
      answer.value.detailsJson = redactDetails(answer.value.detailsJson, redact);
      return;
    case "failure":
      mask(answer.value, ["message", "reason"], redact);
      for (const violation of answer.value.violations) mask(violation, ["path", "message"], redact);
      answer.value.detailsJson = redactDetails(answer.value.detailsJson, redact);
      return;
    case "registration":
      maskRegistration(answer.value, redact);
      return;
    default:
      // A new kind of message does not compile until it has a case.
      answer satisfies never;
  }
}

function mask<Field extends string>(message: Record<Field, string>, fields: Field[], redact: Redact): void {
  for (const field of fields) message[field] = redact(message[field]);
}

/** Names and a schema's rules are not masked, since a secret may be a common word and the tool has to work. */
function maskRegistration({ tools, commands }: Registration, redact: Redact): void {
  // An invalid name is masked, because a warning will quote it.
  for (const named of [...tools, ...commands]) {
    if (!/^[\w.:-]{0,64}$/.test(named.name) && !MCP_METHODS.includes(named.name))
      mask(named, ["name"], redact);
  }
  for (const command of commands) mask(command, ["summary"], redact);
  for (const tool of tools) {
    mask(tool, ["title", "description", "category"], redact);
    mask(tool, ["inputSchemaJson", "outputSchemaJson"], (json) =>
      rewriteJson(json, redact, (schema) => maskProse(schema, redact)),
    );
    mask(tool, ["mcpJson"], (json) => rewriteJson(json, redact, (extras) => maskProse(extras, redact)));
    tool.examplesJson = tool.examplesJson.map((json) => redactDetails(json, redact));
  }
}

/** Details that hold a secret and are too large to take apart at once are masked as one text. */
function redactDetails(json: string, redact: Redact): string {
  const redacted = redact(json);
  if (redacted === json) return json;
  const exact = withinBudget(MAX_INLINE_STEPS, (text) => redactJson(text, redact), json);
  return exact === OVER_BUDGET ? JSON.stringify({ text: redacted }) : exact;
}

function maskProse(schema: unknown, redact: Redact): unknown {
  if (Array.isArray(schema)) return schema.map((item) => maskProse(item, redact));
  if (!isObject(schema)) return schema;
  const entries = Object.entries(schema).map(([key, value]) => {
    // If the value is an object, it is the schema of a property that happens to have one of these names.
    const isProse =
      ["title", "description", "$comment", "examples", "instructions"].includes(key) && !isObject(value);
    return [key, isProse ? maskValue(value, redact) : maskProse(value, redact)];
  });
  return Object.fromEntries(entries);
}
