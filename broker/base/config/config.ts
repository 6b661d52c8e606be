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
import { type Changes, changesBetween, withKeyOf } from "./changes.js";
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
  type Start,
  TRACING_DEFAULTS,
  type TracingSection,
} from "./config-schema.js";
import { databaseUrlFault, durationMs, memoryLimitBytes } from "./formats.js";
import { type HistorySettings, type Rule, resolveHistory, resolveRules } from "./governance.js";
import { type Limits, resolveLimits } from "./limits.js";
import { type LlmSettings, resolveLlm } from "./llm.js";
import type { SecretReference, SecretSource } from "./secrets.js";
import { save, withValue } from "./yaml-edit.js";
import { YamlFile } from "./yaml-file.js";

/** What config.yaml says about one plugin. Undefined means that the key is not set. */
export interface PluginSettings {
  readonly enabled: boolean | undefined;
  readonly start: Start | undefined;
  readonly idleTimeout: string | undefined;
  readonly configJson: string;
  /** The paths of files are absolute. */
  readonly secrets: Record<string, SecretReference>;
  readonly secretsFrom: SecretSource | undefined;
  readonly permissions: string[] | undefined;
  readonly minTrust: number | undefined;
  readonly memoryLimit: string | undefined;
  readonly replicas: number;
  readonly actAsCaller: boolean | undefined;
  readonly pinsTools: boolean;
  readonly sandbox: Isolation | undefined;
  /** The paths are absolute. */
  readonly sandboxPaths: SandboxPaths;
}

export interface ConfigChange {
  readonly key: string;
  /** Absent deletes the key. */
  readonly valueJson?: string | undefined;
}

/** config.yaml. Read a value where it is used, since a reload may change all but those of RESTART_KEYS. */
export class Config {
  /** A PostgreSQL URL, or the SQLite file. */
  readonly database: string;
  /** Each is HOST:PORT, and a flag overrides it. */
  readonly listen: Readonly<Record<"grpc" | "http" | "mcp", string | undefined>>;
  readonly pluginDirs: string[];
  /** An absolute path, or a name to look for on the PATH. */
  readonly python: string | undefined;
  /** In `metrics` and `tracing`, the paths of files are absolute. */
  readonly metrics: MetricsSection | undefined;
  readonly tracing: Required<TracingSection> | undefined;
  /** This and the two maps are changed in place, so they may be kept. */
  readonly limits: Limits;
  /** The names that MCP clients see, by tool id. */
  readonly aliases: Map<string, string>;
  readonly rateLimits: Map<string, Rate>;
  llm: LlmSettings;
  rules: readonly Rule[];
  history: HistorySettings;
  sandbox: Isolation;
  mcp: McpSettings;
  tls: TlsSetting | undefined;
  secretKey: SecretReference | undefined;
  settingsJson: string;
  logLevel: LogLevel;
  readonly #home: Home;
  #pluginMemoryLimit: string;
  #pluginStart: Start;
  #plugins = new Map<string, PluginSettings>();
  #allowedSigners: string | undefined;
  /** The file as it was last read, and as it is in force. */
  #read: ConfigFile;
  #applied: ConfigFile;

  static load(home: Home, databaseUrl = process.env.TENON_DATABASE): Config {
    return new Config(home, open(home).values(CONFIG_SCHEMA), databaseUrl);
  }

  private constructor(home: Home, values: ConfigFile, databaseUrl: string | undefined) {
    this.#home = home;
    this.#read = values;
    this.#applied = values;
    this.#pluginMemoryLimit = values.plugin_memory_limit ?? "none";
    this.#pluginStart = values.plugin_start ?? "always";
    this.database = checkedDatabaseUrl(databaseUrl) ?? values.database ?? home.databaseFile;
    this.listen = { grpc: values.listen, http: values.http?.listen, mcp: values.mcp?.listen };
    this.secretKey = values.secret_key && withAbsoluteFile(values.secret_key, home);
    this.limits = resolveLimits(values.limits);
    this.llm = resolveLlm(values.llm, (path) => absolute(path, home), home.cacheDir);
    this.aliases = resolveAliases(values.aliases ?? {}, home.configFile);
    this.pluginDirs = (values.plugin_dirs ?? []).map((path) => absolute(path, home));
    this.python = values.python?.includes("/") ? absolute(values.python, home) : values.python;
    this.sandbox = values.sandbox ?? "none";
    this.mcp = resolveMcp(values.mcp);
    this.tls = resolveTls(values.tls, (path) => absolute(path, home));
    this.rateLimits = resolveRateLimits(values.rate_limits);
    this.rules = resolveRules(values.rules, home.configFile);
    this.history = resolveHistory(values.history);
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

  get secretKeyFile(): string | undefined {
    return this.secretKey && "file" in this.secretKey ? this.secretKey.file : undefined;
  }

  /** The keys in which the other differs from what is in force. */
  changesTo(other: Config): Changes {
    return changesBetween(this.#applied, other.#read);
  }

  /** Takes on all that needs no restart. A plugin's keys count as applied once `markApplied` says so. */
  adopt(other: Config): void {
    const { needRestart } = this.changesTo(other);
    const values = needRestart.reduce(
      (file, key) => withKeyOf(this.#applied, key.split("."), file),
      other.#read,
    );
    const next = new Config(this.#home, values, undefined);
    const { llm, rules, history, sandbox, mcp, tls, secretKey, settingsJson, logLevel } = next;
    Object.assign(this, { llm, rules, history, sandbox, mcp, tls, secretKey, settingsJson, logLevel });
    Object.assign(this.limits, next.limits);
    refill(this.aliases, next.aliases);
    refill(this.rateLimits, next.rateLimits);
    this.#pluginMemoryLimit = next.#pluginMemoryLimit;
    this.#pluginStart = next.#pluginStart;
    this.#applied = withKeyOf(this.#applied, ["plugins"], values);
    this.#setPlugins(values);
  }

  /** Notes that the plugin runs with its section as that was last read. */
  markApplied(name: string): void {
    this.#applied = withKeyOf(this.#read, ["plugins", name], this.#applied);
  }

  /** Goes back to the plugin's section that is in force, until the file is read again. */
  revert(name: string): void {
    this.#setPlugins(withKeyOf(this.#applied, ["plugins", name], this.#read));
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

  /** Undefined for a plugin that does not start on demand. */
  idleTimeoutMs(name: string): number | undefined {
    const { start = this.#pluginStart, idleTimeout } = this.plugin(name);
    if (start === "always") return undefined;
    return idleTimeout === undefined ? this.limits.idleTimeoutMs : durationMs(idleTimeout);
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

  /** Sets or deletes top-level keys of a plugin's config, in one write of the file. */
  changePluginConfig(name: string, changes: readonly ConfigChange[]): void {
    this.#writeAll(
      changes.map(({ key, valueJson }) => [
        ["plugins", name, "config", key],
        valueJson === undefined ? undefined : parseValue(valueJson),
      ]),
    );
  }

  setPluginSecretsFrom(name: string, source: SecretSource | undefined): void {
    this.#write(["plugins", name, "secrets_from"], source && { file: source.file, server: source.server });
  }

  /** Makes it the embedding model, and takes out the keys that were for another. */
  useLocalModel(model: string, prefixes: { query: string | undefined; document: string | undefined }): void {
    const file = open(this.#home);
    const isSame = this.llm.localEmbedding?.model === model;
    const changes = Object.entries({
      local_embedding_model: model,
      ...(!isSame && { embedding_model: undefined, min_similarity: undefined }),
      ...((!isSame || prefixes.query !== undefined) && { embedding_query_prefix: prefixes.query }),
      ...((!isSame || prefixes.document !== undefined) && { embedding_document_prefix: prefixes.document }),
    });
    const before = file.values<ConfigFile>(CONFIG_SCHEMA).llm;
    const edited = changes
      .filter(([key, value]) => valueAt(before, [key]) !== value)
      .reduce((draft, [key, value]) => withValue(draft, ["llm", key], JSON.stringify(value)), file);
    edited.values(CONFIG_SCHEMA);
    save(edited);
  }

  forgetDatabase(): void {
    this.#write(["database"], undefined);
  }

  removePlugin(name: string): void {
    this.#write(["plugins", name], undefined);
  }

  #write(path: string[], value: unknown): void {
    this.#writeAll([[path, value]]);
  }

  /** No path may lie within another. */
  #writeAll(edits: readonly [path: string[], value: unknown][]): void {
    const file = open(this.#home);
    let values = file.values<ConfigFile>(CONFIG_SCHEMA);
    const edited = edits
      .filter(([path, value]) => !isDeepStrictEqual(valueAt(values, path), value))
      .reduce(
        (draft, [path, value]) =>
          withValue(draft, path, value === undefined ? undefined : stringifyExact(value)),
        file,
      );
    if (edited !== file) {
      values = edited.values(CONFIG_SCHEMA);
      save(edited);
    }
    this.#setPlugins(values);
    for (const [path] of edits) this.#applied = withKeyOf(values, path.slice(0, 3), this.#applied);
  }

  #setPlugins(values: ConfigFile): void {
    const { plugins = {}, allowed_signers } = values;
    this.#read = values;
    this.#applied = withKeyOf(values, ["allowed_signers"], this.#applied);
    this.#allowedSigners = allowed_signers && absolute(allowed_signers, this.#home);
    this.#plugins = new Map(
      Object.entries(plugins).map(([name, section]) => [name, settingsOf(section, this.#home)]),
    );
  }
}

function refill<Value>(map: Map<string, Value>, from: ReadonlyMap<string, Value>): void {
  map.clear();
  for (const [key, value] of from) map.set(key, value);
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
    start: section.start,
    idleTimeout: section.idle_timeout,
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
    pinsTools: section.pin_tools ?? false,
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
