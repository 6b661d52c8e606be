// The sections `rules` and `history` of config.yaml.
import { brokerError } from "../errors.js";
import { durationMs, memoryLimitBytes, patternsIn } from "./formats.js";

const DECISIONS = ["allow", "deny", "ask"] as const;

type Patterns = string | string[];

export interface RuleEntry {
  tools?: Patterns;
  callers?: Patterns;
  if?: string;
  then: (typeof DECISIONS)[number];
  reason?: string;
}

export interface Rule {
  readonly tools: readonly string[];
  readonly callers: readonly string[];
  readonly condition: string | undefined;
  readonly decision: RuleEntry["then"];
  readonly reason: string;
}

function patternsSchema(format: string): object {
  return { type: ["string", "array"], format, minItems: 1, items: { type: "string", format } };
}

export const RULES_SCHEMA = {
  type: "array",
  maxItems: 10_000,
  items: {
    type: "object",
    additionalProperties: false,
    required: ["then"],
    properties: {
      tools: patternsSchema("tool-patterns"),
      callers: patternsSchema("caller-patterns"),
      if: { type: "string", minLength: 1, maxLength: 4096 },
      // biome-ignore lint/suspicious/noThenProperty: the key in config.yaml
      then: { type: "string", enum: DECISIONS },
      reason: { type: "string", maxLength: 1000 },
    } satisfies Record<keyof RuleEntry, object>,
  },
};

export function resolveRules(entries: readonly RuleEntry[] = [], file: string): Rule[] {
  return entries.map(({ tools = "*", callers = "*", if: condition, then: decision, reason = "" }, index) => {
    const rule = { tools: patternsIn(tools), callers: patternsIn(callers), condition, decision, reason };
    // Such a rule would match nothing, and look as if it guarded all the rest.
    if ([rule.tools, rule.callers].some((patterns) => patterns.every((pattern) => pattern.startsWith("!"))))
      throw brokerError(
        "INVALID_FILE",
        `${file}: the patterns of rule ${index + 1} only exclude; begin them with *`,
      );
    return rule;
  });
}

export interface HistorySection {
  enabled?: boolean;
  max_age?: string;
  max_bytes?: number | string;
  payloads?: Patterns;
}

export interface HistorySettings {
  readonly isEnabled: boolean;
  readonly maxAgeMs: number;
  readonly maxBytes: number;
  readonly payloads: readonly string[];
}

export const HISTORY_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    enabled: { type: "boolean" },
    max_age: { type: "string", format: "age" },
    max_bytes: { type: ["integer", "string"], minimum: 1, format: "size" },
    payloads: { ...patternsSchema("tool-patterns"), minItems: 0 },
  } satisfies Record<keyof HistorySection, object>,
};

export function resolveHistory(section: HistorySection = {}): HistorySettings {
  const { enabled = true, max_age = "30d", max_bytes = "256MiB", payloads = [] } = section;
  const maxBytes = typeof max_bytes === "string" ? memoryLimitBytes(max_bytes) : max_bytes;
  return { isEnabled: enabled, maxAgeMs: durationMs(max_age), maxBytes, payloads: patternsIn(payloads) };
}
