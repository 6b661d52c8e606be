import type { JsonObject } from "../json/values.js";
import type { TlsSetting } from "../network/endpoint.js";
import { ALIASES_SCHEMA } from "./aliases.js";
import { LIMITS_SCHEMA, type LimitsSection } from "./limits.js";
import { LLM_SCHEMA, type LlmSection } from "./llm.js";
import { MCP_SCHEMA, type McpSection } from "./mcp.js";
import { METRICS_SCHEMA, type MetricsSection, TRACING_SCHEMA, type TracingSection } from "./monitoring.js";
import { RATE_LIMITS_SCHEMA, type RateLimitsSection } from "./rate-limits.js";
import { ISOLATION_SCHEMA, type Isolation, SANDBOX_PATHS_SCHEMA, type SandboxPaths } from "./sandbox.js";
import { SECRET_SCHEMA, SECRET_SOURCE_SCHEMA, type SecretReference, type SecretSource } from "./secrets.js";
import { TLS_SCHEMA } from "./tls.js";

/** The keys of config.yaml. A new one goes in an interface, in the schema below it, and in Config. */

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "silent"] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

export interface PluginSection {
  enabled?: boolean;
  config?: JsonObject;
  secrets?: Record<string, SecretReference>;
  secrets_from?: SecretSource;
  permissions?: string[];
  min_trust?: number;
  memory_limit?: string;
  replicas?: number;
  act_as_caller?: boolean;
  sandbox?: Isolation;
  sandbox_paths?: Partial<SandboxPaths>;
}

const PLUGIN_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    enabled: { type: "boolean" },
    config: { type: "object" },
    secrets: { type: "object", additionalProperties: SECRET_SCHEMA },
    secrets_from: SECRET_SOURCE_SCHEMA,
    permissions: { type: "array", items: { type: "string", format: "permission" } },
    min_trust: { type: "number", minimum: 0, maximum: 1 },
    memory_limit: { type: "string", format: "memory-limit" },
    replicas: { type: "integer", minimum: 1, maximum: 64 },
    act_as_caller: { type: "boolean" },
    sandbox: ISOLATION_SCHEMA,
    sandbox_paths: SANDBOX_PATHS_SCHEMA,
  } satisfies Record<keyof PluginSection, object>,
};

export interface ConfigFile {
  database?: string;
  plugin_dirs?: string[];
  plugin_memory_limit?: string;
  python?: string;
  sandbox?: Isolation;
  mcp?: McpSection;
  tls?: TlsSetting;
  rate_limits?: RateLimitsSection;
  metrics?: MetricsSection;
  tracing?: TracingSection;
  settings?: JsonObject;
  log_level?: LogLevel;
  limits?: LimitsSection;
  llm?: LlmSection;
  aliases?: Record<string, string>;
  plugins?: Record<string, PluginSection>;
}

export const CONFIG_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    database: { type: "string", format: "database-url" },
    plugin_dirs: { type: "array", items: { type: "string", minLength: 1 } },
    plugin_memory_limit: { type: "string", format: "memory-limit" },
    python: { type: "string", minLength: 1 },
    sandbox: ISOLATION_SCHEMA,
    mcp: MCP_SCHEMA,
    tls: TLS_SCHEMA,
    rate_limits: RATE_LIMITS_SCHEMA,
    metrics: METRICS_SCHEMA,
    tracing: TRACING_SCHEMA,
    settings: { type: "object" },
    log_level: { type: "string", enum: LOG_LEVELS },
    limits: LIMITS_SCHEMA,
    llm: LLM_SCHEMA,
    aliases: ALIASES_SCHEMA,
    plugins: {
      type: "object",
      propertyNames: { type: "string", format: "name" },
      additionalProperties: PLUGIN_SCHEMA,
    },
  } satisfies Record<keyof ConfigFile, object>,
};
