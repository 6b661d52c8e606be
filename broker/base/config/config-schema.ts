import { brokerError } from "../errors.js";
import type { JsonObject } from "../json/values.js";
import type { TlsSetting } from "../network/endpoint.js";
import { HISTORY_SCHEMA, type HistorySection, RULES_SCHEMA, type RuleEntry } from "./governance.js";
import { LIMITS_SCHEMA, type LimitsSection } from "./limits.js";
import { LLM_SCHEMA, type LlmSection } from "./llm.js";
import { SECRET_SCHEMA, SECRET_SOURCE_SCHEMA, type SecretReference, type SecretSource } from "./secrets.js";

// The keys of config.yaml. A new key goes in an interface, in the schema beside it, and in Config.

const ALIASES_SCHEMA = {
  type: "object",
  propertyNames: { type: "string", format: "tool-id" },
  additionalProperties: { type: "string", format: "alias" },
};

/** The aliases by tool id. No two tools may share one. */
export function resolveAliases(section: Record<string, string>, file: string): Map<string, string> {
  const owners = new Map<string, string>();
  for (const [id, alias] of Object.entries(section)) {
    const owner = owners.get(alias);
    if (owner) {
      const message = `${file}: aliases: ${owner} and ${id} both have the alias "${alias}"`;
      throw brokerError("INVALID_FILE", message);
    }
    owners.set(alias, id);
  }
  return new Map(Object.entries(section));
}

/** The `mcp` section of config.yaml. */
export interface McpSection {
  listen?: string;
  allowed_hosts?: string[];
  allowed_origins?: string[];
}

const LISTEN = { type: "string", description: "HOST:PORT" };

export const MCP_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    listen: LISTEN,
    allowed_hosts: { type: "array", items: { type: "string", format: "host-name" } },
    allowed_origins: { type: "array", items: { type: "string", format: "origin" } },
  } satisfies Record<keyof McpSection, object>,
};

/** The hosts and origins are normalized to the form that browsers send. */
export interface McpSettings {
  readonly allowedHosts: readonly string[];
  readonly allowedOrigins: readonly string[];
}

export function resolveMcp({ allowed_hosts = [], allowed_origins = [] }: McpSection = {}): McpSettings {
  return {
    allowedHosts: allowed_hosts.map((host) => host.toLowerCase()),
    allowedOrigins: allowed_origins.map((text) => new URL(text)).map((url) => `${url.protocol}//${url.host}`),
  };
}

export interface MetricsSection {
  listen: string;
  token?: SecretReference;
}

export interface TracingSection {
  endpoint: string;
  headers?: Record<string, SecretReference>;
  sample_ratio?: number;
  service_name?: string;
}

export const TRACING_DEFAULTS = { sample_ratio: 1, service_name: "tenon" };

const METRICS_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["listen"],
  properties: {
    listen: LISTEN,
    token: SECRET_SCHEMA,
  } satisfies Record<keyof MetricsSection, object>,
};

const TRACING_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["endpoint"],
  properties: {
    endpoint: { type: "string" },
    headers: { type: "object", additionalProperties: SECRET_SCHEMA },
    sample_ratio: { type: "number", minimum: 0, maximum: 1 },
    service_name: { type: "string", minLength: 1 },
  } satisfies Record<keyof TracingSection, object>,
};

export interface Rate {
  readonly perSecond: number;
  /** How many requests may come at once, after an idle time. */
  readonly burst: number;
}

/** The keys are principals, or `client:*` and `plugin:*` for those that are not named. */
type RateLimitsSection = Record<string, { per_second: number; burst?: number }>;

const RATE_LIMITS_SCHEMA = {
  type: "object",
  propertyNames: { type: "string", format: "principal-pattern" },
  additionalProperties: {
    type: "object",
    additionalProperties: false,
    required: ["per_second"],
    properties: {
      per_second: { type: "number", minimum: 0.00001, maximum: 1e9 },
      burst: { type: "integer", minimum: 1, maximum: 1e9 },
    },
  },
};

export function resolveRateLimits(section: RateLimitsSection = {}): Map<string, Rate> {
  return new Map(
    Object.entries(section).map(([key, { per_second, burst }]) => [
      key,
      { perSecond: per_second, burst: burst ?? Math.ceil(per_second) },
    ]),
  );
}

const ISOLATIONS = ["strict", "none"] as const;

export type Isolation = (typeof ISOLATIONS)[number];

/** What the operator lets one plugin reach from its sandbox, besides what all can. */
export interface SandboxPaths {
  readonly read: readonly string[];
  readonly write: readonly string[];
}

const PATH = { type: "string", minLength: 1 };
const PATHS = { type: "array", items: PATH };

export const ISOLATION_SCHEMA = { type: "string", enum: ISOLATIONS };
const SANDBOX_PATHS_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: { read: PATHS, write: PATHS },
};

const TLS_SCHEMA = {
  if: { type: "string" },
  // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
  then: { const: "proxy", description: "proxy or { cert: FILE, key: FILE }" },
  else: {
    type: "object",
    description: "proxy or { cert: FILE, key: FILE }",
    additionalProperties: false,
    required: ["cert", "key"],
    properties: { cert: PATH, key: PATH, client_ca: PATH },
  },
};

export function resolveTls(
  setting: TlsSetting | undefined,
  absolute: (path: string) => string,
): TlsSetting | undefined {
  if (typeof setting !== "object") return setting;
  const { cert, key, client_ca } = setting;
  return { cert: absolute(cert), key: absolute(key), ...(client_ca && { client_ca: absolute(client_ca) }) };
}

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "silent"] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

const STARTS = ["always", "on_demand"] as const;
const START_SCHEMA = { type: "string", enum: STARTS };

export type Start = (typeof STARTS)[number];

export interface PluginSection {
  enabled?: boolean;
  start?: Start;
  idle_timeout?: string;
  config?: JsonObject;
  secrets?: Record<string, SecretReference>;
  secrets_from?: SecretSource;
  permissions?: string[];
  min_trust?: number;
  memory_limit?: string;
  replicas?: number;
  act_as_caller?: boolean;
  pin_tools?: boolean;
  sandbox?: Isolation;
  sandbox_paths?: Partial<SandboxPaths>;
}

const PLUGIN_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    enabled: { type: "boolean" },
    start: START_SCHEMA,
    idle_timeout: { type: "string", format: "duration" },
    config: { type: "object" },
    secrets: { type: "object", additionalProperties: SECRET_SCHEMA },
    secrets_from: SECRET_SOURCE_SCHEMA,
    permissions: { type: "array", items: { type: "string", format: "permission" } },
    min_trust: { type: "number", minimum: 0, maximum: 1 },
    memory_limit: { type: "string", format: "memory-limit" },
    replicas: { type: "integer", minimum: 1, maximum: 64 },
    act_as_caller: { type: "boolean" },
    pin_tools: { type: "boolean" },
    sandbox: ISOLATION_SCHEMA,
    sandbox_paths: SANDBOX_PATHS_SCHEMA,
  } satisfies Record<keyof PluginSection, object>,
};

export interface ConfigFile {
  database?: string;
  listen?: string;
  http?: { listen?: string };
  secret_key?: SecretReference;
  plugin_dirs?: string[];
  plugin_memory_limit?: string;
  plugin_start?: Start;
  python?: string;
  allowed_signers?: string;
  sandbox?: Isolation;
  mcp?: McpSection;
  tls?: TlsSetting;
  rate_limits?: RateLimitsSection;
  rules?: RuleEntry[];
  history?: HistorySection;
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
    listen: LISTEN,
    http: { type: "object", additionalProperties: false, properties: { listen: LISTEN } },
    secret_key: SECRET_SCHEMA,
    plugin_dirs: PATHS,
    plugin_memory_limit: { type: "string", format: "memory-limit" },
    plugin_start: START_SCHEMA,
    python: { type: "string", minLength: 1 },
    allowed_signers: PATH,
    sandbox: ISOLATION_SCHEMA,
    mcp: MCP_SCHEMA,
    tls: TLS_SCHEMA,
    rate_limits: RATE_LIMITS_SCHEMA,
    rules: RULES_SCHEMA,
    history: HISTORY_SCHEMA,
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
