import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../errors.js";
import type { Home } from "../home/home.js";
import { parseExact, stringifyExact } from "../json/exact.js";
import { valueAt } from "../json/values.js";
import type { TlsSetting } from "../network/endpoint.js";
import {
  CONFIG_SCHEMA,
  type ConfigFile,
  type Isolation,
  type LogLevel,
  type McpSettings,
  type MetricsSection,
  type PluginSection,
  type Rate,
  resolveAliases,
  resolveMcp,
  resolveRateLimits,
  resolveTls,
  type SandboxPaths,
  TRACING_DEFAULTS,
  type TracingSection,
} from "./config-schema.js";
import { databaseUrlFault, memoryLimitBytes } from "./formats.js";
import { type Limits, resolveLimits } from "./limits.js";
import { type LlmSettings, resolveLlm } from "./llm.js";
import type { SecretReference, SecretSource } from "./secrets.js";
import { save, withValue } from "./yaml-edit.js";
import { YamlFile } from "./yaml-file.js";

/** What config.yaml says about one plugin. Undefined means that the key is not set. */
export interface PluginSettings {
  readonly enabled: boolean | undefined;
  readonly configJson: string;
  /** The paths of files are absolute. */
  readonly secrets: Record<string, SecretReference>;
  readonly secretsFrom: SecretSource | undefined;
  readonly permissions: string[] | undefined;
  readonly minTrust: number | undefined;
  readonly memoryLimit: string | undefined;
  readonly replicas: number;
  readonly actAsCaller: boolean | undefined;
  readonly sandbox: Isolation | undefined;
  /** The paths are absolute. */
  readonly sandboxPaths: SandboxPaths;
}

/** config.yaml. `plugins` and `allowed_signers` can change while the daemon runs; the rest is read once. */
export class Config {
  /** A PostgreSQL URL, or the SQLite file. */
  readonly database: string;
  readonly limits: Limits;
  readonly llm: LlmSettings;
  /** The names that MCP clients see, by tool id. */
  readonly aliases: ReadonlyMap<string, string>;
  readonly pluginDirs: string[];
  /** An absolute path, or a name to look for on the PATH. */
  readonly python: string | undefined;
  readonly sandbox: Isolation;
  readonly mcp: McpSettings;
  readonly tls: TlsSetting | undefined;
  readonly rateLimits: ReadonlyMap<string, Rate>;
  /** In `metrics` and `tracing`, the paths of files are absolute. */
  readonly metrics: MetricsSection | undefined;
  readonly tracing: Required<TracingSection> | undefined;
  readonly settingsJson: string;
  readonly logLevel: LogLevel;
  readonly #home: Home;
  readonly #pluginMemoryLimit: string;
  #plugins = new Map<string, PluginSettings>();
  #allowedSigners: string | undefined;

  static load(home: Home, databaseUrl = process.env.TENON_DATABASE): Config {
    return new Config(home, open(home).values(CONFIG_SCHEMA), databaseUrl);
  }

  private constructor(home: Home, values: ConfigFile, databaseUrl: string | undefined) {
    this.#home = home;
    this.#pluginMemoryLimit = values.plugin_memory_limit ?? "none";
    this.database = checkedDatabaseUrl(databaseUrl) ?? values.database ?? home.databaseFile;
    this.limits = resolveLimits(values.limits);
    this.llm = resolveLlm(values.llm, (path) => absolute(path, home));
    this.aliases = resolveAliases(values.aliases ?? {}, home.configFile);
    this.pluginDirs = (values.plugin_dirs ?? []).map((path) => absolute(path, home));
    this.python = values.python?.includes("/") ? absolute(values.python, home) : values.python;
    this.sandbox = values.sandbox ?? "none";
    this.mcp = resolveMcp(values.mcp);
    this.tls = resolveTls(values.tls, (path) => absolute(path, home));
    this.rateLimits = resolveRateLimits(values.rate_limits);
    const { metrics, tracing } = values;
    this.metrics = metrics?.token ? { ...metrics, token: withAbsoluteFile(metrics.token, home) } : metrics;
    this.tracing = tracing && {
      ...TRACING_DEFAULTS,
      ...tracing,
      headers: withAbsoluteFiles(tracing.headers, home),
    };
    this.settingsJson = stringifyExact(values.settings ?? {});
    this.logLevel = values.log_level ?? "info";
    this.#setPlugins(values);
  }

  plugin(name: string): PluginSettings {
    return this.#plugins.get(name) ?? settingsOf({}, this.#home);
  }

  /** The file of the keys that may sign plugins. Without one, no signature is asked for. */
  get allowedSigners(): string | undefined {
    return this.#allowedSigners;
  }

  /** Infinity for a plugin with no limit. */
  memoryLimitBytes(name: string): number {
    return memoryLimitBytes(this.plugin(name).memoryLimit ?? this.#pluginMemoryLimit);
  }

  pluginNames(): string[] {
    return [...this.#plugins.keys()];
  }

  /** Rereads `plugins` and `allowed_signers`. A bad file throws, and changes nothing. */
  refreshPlugins(): void {
    this.#setPlugins(open(this.#home).values(CONFIG_SCHEMA));
  }

  setPluginEnabled(name: string, enabled: boolean | undefined): void {
    this.#write(["plugins", name, "enabled"], enabled);
  }

  /** Sets one top-level key of a plugin's config, or deletes it. */
  setPluginConfig(name: string, key: string, valueJson: string | undefined): void {
    this.#write(
      ["plugins", name, "config", key],
      valueJson === undefined ? undefined : parseValue(valueJson),
    );
  }

  setPluginSecretsFrom(name: string, source: SecretSource | undefined): void {
    this.#write(["plugins", name, "secrets_from"], source && { file: source.file, server: source.server });
  }

  removePlugin(name: string): void {
    this.#write(["plugins", name], undefined);
  }

  #write(path: string[], value: unknown): void {
    const file = open(this.#home);
    let values = file.values<ConfigFile>(CONFIG_SCHEMA);
    if (!isDeepStrictEqual(valueAt(values, path), value)) {
      const edited = withValue(file, path, value === undefined ? undefined : stringifyExact(value));
      values = edited.values(CONFIG_SCHEMA);
      save(edited);
    }
    this.#setPlugins(values);
  }

  #setPlugins({ plugins = {}, allowed_signers }: ConfigFile): void {
    this.#allowedSigners = allowed_signers && absolute(allowed_signers, this.#home);
    this.#plugins = new Map(
      Object.entries(plugins).map(([name, section]) => [name, settingsOf(section, this.#home)]),
    );
  }
}

function checkedDatabaseUrl(variable: string | undefined): string | undefined {
  const url = variable || undefined;
  const fault = url && databaseUrlFault(url);
  if (fault) throw brokerError("INVALID_CONFIG", `TENON_DATABASE ${fault}`);
  return url;
}

function open({ configFile }: Home): YamlFile {
  return existsSync(configFile) ? YamlFile.read(configFile) : new YamlFile(configFile, "");
}

function settingsOf(section: PluginSection, home: Home): PluginSettings {
  return {
    enabled: section.enabled,
    configJson: stringifyExact(section.config ?? {}),
    secrets: withAbsoluteFiles(section.secrets, home),
    secretsFrom: section.secrets_from && {
      ...section.secrets_from,
      file: absolute(section.secrets_from.file, home),
    },
    permissions: section.permissions,
    minTrust: section.min_trust,
    memoryLimit: section.memory_limit,
    replicas: section.replicas ?? 1,
    actAsCaller: section.act_as_caller,
    sandbox: section.sandbox,
    sandboxPaths: {
      read: (section.sandbox_paths?.read ?? []).map((path) => absolute(path, home)),
      write: (section.sandbox_paths?.write ?? []).map((path) => absolute(path, home)),
    },
  };
}

function withAbsoluteFiles(
  secrets: Record<string, SecretReference> | undefined,
  home: Home,
): Record<string, SecretReference> {
  return Object.fromEntries(
    Object.entries(secrets ?? {}).map(([key, secret]) => [key, withAbsoluteFile(secret, home)]),
  );
}

function withAbsoluteFile(secret: SecretReference, home: Home): SecretReference {
  return "file" in secret ? { file: absolute(secret.file, home) } : secret;
}

function absolute(path: string, home: Home): string {
  return resolve(home.root, path.replace(/^~(?=\/|$)/, homedir));
}

function parseValue(json: string): unknown {
  try {
    return parseExact(json);
  } catch (error) {
    throw brokerError("INVALID_JSON", `the value is not JSON: ${messageOf(error)}`);
  }
}
