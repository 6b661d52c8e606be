// A manifest's `tools` section, and what the plugin in plugins/programs/ is told of it.
import { join } from "node:path";
import { durationMs } from "../../base/config/formats.js";
import type { Limits } from "../../base/config/limits.js";
import { stringifyExact } from "../../base/json/exact.js";
import { PACKAGE_ROOT } from "../../base/version.js";

type Texts = Readonly<Record<string, string>>;

interface ToolEntry {
  run: readonly string[];
  env?: Texts;
  namespace?: string;
  title?: string;
  description?: string;
  category?: string;
  input_schema?: object;
  output_schema?: object;
  read_only?: boolean;
  idempotent?: boolean;
  destructive?: boolean;
  timeout?: string;
  min_trust?: number;
  examples?: object[];
}

export type ToolsSection = Readonly<Record<string, ToolEntry>>;

export const TOOLS_SCHEMA = {
  type: "object",
  additionalProperties: {
    type: "object",
    additionalProperties: false,
    required: ["run"],
    properties: {
      run: { type: "array", minItems: 1, items: { type: "string" } },
      env: { type: "object", additionalProperties: { type: "string" } },
      namespace: { type: "string" },
      title: { type: "string" },
      description: { type: "string" },
      category: { type: "string" },
      input_schema: { type: "object" },
      output_schema: { type: "object" },
      read_only: { type: "boolean" },
      idempotent: { type: "boolean" },
      destructive: { type: "boolean" },
      timeout: { type: "string", format: "duration" },
      min_trust: { type: "number", minimum: 0, maximum: 1 },
      examples: { type: "array", items: { type: "object" } },
    },
  },
};

/** The plugin that every `tools` section runs under. */
export const PROGRAM_RUNNER = join(PACKAGE_ROOT, "plugins/programs/dist/index.js");

/** The runner's own variables. The manifest's `env` is for the programs, and NODE_OPTIONS must not reach the runner. */
export function runnerEnvironment(name: string, version = "0.0.0"): Texts {
  return { TENON_PROGRAMS: JSON.stringify({ name, version }) };
}

/**
 * The settings in the runner's context, which unlike an environment variable may be of any size. Schemas, examples
 * and the config stay JSON text, so that their numbers stay exact.
 */
export function runnerSettingsJson(
  tools: ToolsSection,
  { env, configJson, limits }: { env: Texts; configJson: string; limits: Limits },
): string {
  const programs = Object.entries(tools).map(([name, tool]) => ({
    run: tool.run,
    env: { ...env, ...tool.env },
    inputSchemaJson: tool.input_schema && stringifyExact(tool.input_schema),
    outputSchemaJson: tool.output_schema && stringifyExact(tool.output_schema),
    examplesJson: (tool.examples ?? []).map((example) => stringifyExact(example)),
    traits: {
      name,
      namespace: tool.namespace,
      title: tool.title,
      description: tool.description,
      category: tool.category,
      readOnly: tool.read_only,
      idempotent: tool.idempotent,
      destructive: tool.destructive,
      timeoutMs: tool.timeout && durationMs(tool.timeout),
      minTrust: tool.min_trust,
    },
  }));
  const { maxPayloadBytes, killTimeoutMs } = limits;
  return JSON.stringify({ programs, configJson, maxPayloadBytes, killTimeoutMs });
}
