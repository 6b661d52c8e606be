import type { JsonObject } from "../../base/json/values.js";
import { NAME_PATTERN } from "../../base/names.js";

export const NAMESPACE = "workflow";
export const TOOL_PREFIX = `${NAMESPACE}.`;
export const MAX_SOURCE_BYTES = 1024 * 1024;
export const MAX_ITEMS = 100_000;
export const DEFAULT_CONCURRENCY = 16;

/** A workflow's file, as FILE_SCHEMA lets it through. */
export interface WorkflowFile {
  readonly name: string;
  readonly description?: string;
  readonly input_schema?: JsonObject;
  readonly on?: readonly TriggerEntry[];
  readonly steps: readonly StepEntry[];
  readonly output?: JsonObject | string;
}

export interface StepEntry {
  readonly id: string;
  readonly tool: string;
  readonly input?: JsonObject | string;
  readonly depends_on?: readonly string[] | string;
  readonly if?: string | boolean;
  readonly for_each?: readonly unknown[] | string;
  readonly concurrency?: number;
  readonly retries?: number;
  readonly timeout?: string;
  readonly thinking_mode?: string;
  readonly continue_on_error?: boolean;
}

export interface TriggerEntry {
  readonly schedule?: string;
  readonly timezone?: string;
  readonly overlap?: boolean;
  readonly event?: string;
  readonly webhook?: { readonly secret?: string };
  readonly if?: string | boolean;
  readonly input?: JsonObject | string;
  readonly stack?: string;
}

const ONE_PLACEHOLDER = String.raw`^\{\{[^]*\}\}$`;
const OBJECT_TEMPLATE = {
  type: ["object", "string"],
  pattern: ONE_PLACEHOLDER,
  description: 'a mapping of keys to values, or one "{{ placeholder }}"',
};

const STEP_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["id", "tool"],
  dependencies: { concurrency: ["for_each"] },
  properties: {
    id: {
      type: "string",
      pattern: "^[A-Za-z_][A-Za-z0-9_]{0,63}$",
      description: "1 to 64 letters, digits and _, not beginning with a digit",
    },
    tool: { type: "string", minLength: 1, maxLength: 200 },
    input: OBJECT_TEMPLATE,
    depends_on: { type: ["array", "string"], items: { type: "string" } },
    if: { type: ["string", "boolean"] },
    for_each: {
      type: ["array", "string"],
      pattern: ONE_PLACEHOLDER,
      description: 'a list, or one "{{ placeholder }}"',
    },
    concurrency: { type: "integer", minimum: 1, maximum: 256 },
    retries: { type: "integer", minimum: 0, maximum: 100 },
    timeout: { type: "string", format: "duration" },
    thinking_mode: { type: "string", minLength: 1, maxLength: 64 },
    continue_on_error: { type: "boolean" },
  },
};

const TRIGGER_SCHEMA = {
  type: "object",
  additionalProperties: false,
  dependencies: { timezone: ["schedule"], overlap: ["schedule"] },
  properties: {
    schedule: { type: "string", maxLength: 200 },
    timezone: { type: "string", minLength: 1, maxLength: 64 },
    overlap: { type: "boolean" },
    event: { type: "string", minLength: 1, maxLength: 256 },
    webhook: {
      type: "object",
      description: "{ secret: KEY }, or {} for tokens alone",
      additionalProperties: false,
      properties: {
        secret: {
          type: "string",
          pattern: "^[\\w.-]{1,128}$",
          description: "the name of a secret, and not its value",
        },
      },
    },
    if: { type: ["string", "boolean"] },
    input: OBJECT_TEMPLATE,
    stack: { type: "string", format: "name" },
  },
};

export const FILE_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["name", "steps"],
  properties: {
    name: { type: "string", format: "name" },
    description: { type: "string" },
    input_schema: { type: "object" },
    on: { type: "array", maxItems: 1000, items: TRIGGER_SCHEMA },
    steps: { type: "array", minItems: 1, maxItems: 1000, items: STEP_SCHEMA },
    output: OBJECT_TEMPLATE,
  },
};

/** FILE_SCHEMA as any validator reads it. Others do not know our formats, or take "duration" for ISO 8601's. */
export function portableSchemaJson(eventTypes: readonly string[]): string {
  const schema = { $schema: "http://json-schema.org/draft-07/schema#", ...FILE_SCHEMA };
  return JSON.stringify(schema, (_key, value) => {
    if (value === ONE_PLACEHOLDER) return ONE_PLACEHOLDER.replace("[^]", String.raw`[\s\S]`);
    if (value === TRIGGER_SCHEMA.properties.event) return { ...value, examples: eventTypes };
    if (value.format === "name") return { type: "string", pattern: NAME_PATTERN.source };
    return value.format === "duration" ? { type: "string", examples: ["30s", "5m"] } : value;
  });
}
