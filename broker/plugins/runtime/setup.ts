import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { create } from "@bufbuild/protobuf";
import { type PluginContext, PluginContextSchema } from "#gen/plugin";
import type { ServiceKind } from "#gen/tools";
import { TenonError, type Violation } from "#sdk/errors";
import type { Config, ConfigChange } from "../../base/config/config.js";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { LOGIN_SECRET, mountIn } from "../../base/mounts/mcp-section.js";
import { describeViolations } from "../../base/schemas/schema.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Manifest } from "../manifest/manifest.js";
import { runnerSettingsJson } from "../manifest/programs.js";
import type { Settings } from "./launch.js";
import { keysConfiguredIn, keysNamedIn, PluginSecrets } from "./secrets.js";

export interface SetupDeps {
  readonly home: Home;
  readonly config: Config;
  readonly stacks: Stacks;
  readonly secrets: Secrets;
  readonly coreId: string;
  services(): ServiceKind[];
}

/** What the operator gives one plugin: its data directory, config and secrets. */
export class PluginSetup {
  readonly dataDir: string;
  readonly secrets = new PluginSecrets();
  readonly #name: string;
  readonly #deps: SetupDeps;

  constructor(name: string, deps: SetupDeps) {
    this.#name = name;
    this.#deps = deps;
    this.dataDir = join(deps.home.dataDir, name);
  }

  /** Throws if the config is wrong or a secret is missing, unless it is given the settings to use. */
  context(manifest: Manifest, { configJson, secrets } = this.settings(manifest)): PluginContext {
    const { config, stacks, coreId } = this.#deps;
    const { tools, env } = manifest;
    mkdirSync(this.dataDir, { recursive: true, mode: 0o700 });
    return create(PluginContextSchema, {
      coreId,
      pluginName: this.#name,
      activeStackId: stacks.active,
      dataDir: this.dataDir,
      configJson,
      secrets,
      settingsJson: tools
        ? runnerSettingsJson(tools, { env, configJson, limits: config.limits })
        : config.settingsJson,
      maxPayloadBytes: config.limits.maxPayloadBytes,
      services: this.#deps.services(),
    });
  }

  /** Holds a secret in memory. Returns the undo. */
  giveSecret(key: string, value: string): () => void {
    this.secrets.mask(value);
    return this.#deps.secrets.give(this.#name, key, value);
  }

  /** Whether the config and the secrets are still these. */
  hasSettings(manifest: Manifest, { configJson, secrets }: Settings): boolean {
    try {
      return isDeepStrictEqual(this.settings(manifest), { configJson, secrets: { ...secrets } });
    } catch {
      return false;
    }
  }

  /** Throws if the config is wrong or a secret is missing. */
  settings(manifest: Manifest, settings = this.#deps.config.plugin(this.#name)): Settings {
    const configJson = this.#check(manifest, settings.configJson);
    if (typeof configJson !== "string") throw this.#invalid(configJson);
    const given = this.#deps.secrets.allOf(this.#name);
    // A mount asks for each access token, and has no need of the refresh token.
    if (mountIn(manifest.env)) given.delete(LOGIN_SECRET);
    return { configJson, secrets: this.secrets.resolve(settings, given) };
  }

  /** Returns the config with its defaults filled in, or as it is written if it is invalid. */
  configJson(manifest: Manifest): string {
    const { configJson } = this.#deps.config.plugin(this.#name);
    const checked = this.#check(manifest, configJson);
    return typeof checked === "string" ? checked : configJson;
  }

  /** What the manifest's schema finds wrong with a config. */
  violations(manifest: Manifest, configJson = this.#deps.config.plugin(this.#name).configJson): Violation[] {
    const checked = this.#check(manifest, configJson);
    return typeof checked === "string" ? [] : checked;
  }

  /** The secrets that it is given or that its manifest names, by key. */
  secretOrigins(manifest: Manifest): { key: string; origin: string }[] {
    const set = this.#deps.secrets.list().filter(({ owner }) => owner === this.#name);
    const from = (origin: string, keys: readonly string[]): [string, string][] =>
      keys.map((key) => [key, origin]);
    const keysSet = (isKept: boolean): string[] =>
      set.flatMap(({ key, kept }) => (kept === isKept ? [key] : []));
    // Each origin overrides those before it, as its value does.
    const origins = new Map([
      ...from("missing", keysNamedIn(manifest)),
      ...from("config", keysConfiguredIn(this.#deps.config.plugin(this.#name))),
      ...from("kept", keysSet(true)),
      ...from("memory", keysSet(false)),
    ]);
    if (mountIn(manifest.env)) origins.delete(LOGIN_SECRET);
    return Array.from(origins, ([key, origin]) => ({ key, origin })).sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  /**
   * Refuses only changes that add a violation, so that a config with several can be fixed one key at a time.
   * Returns the undo.
   */
  setConfig(manifest: Manifest, changes: readonly ConfigChange[]): () => void {
    const { config } = this.#deps;
    const before = config.plugin(this.#name).configJson || "{}";
    const values = new Map(Object.entries(parseExact(before) as object));
    const undoing = changes.map(({ key }) => ({
      key,
      valueJson: values.has(key) ? stringifyExact(values.get(key)) : undefined,
    }));
    for (const { key, valueJson } of changes) {
      if (valueJson === undefined) values.delete(key);
      else values.set(key, parseValue(valueJson));
    }
    const old = this.violations(manifest, before);
    const added = this.violations(manifest, stringifyExact(Object.fromEntries(values))).filter(
      (violation) =>
        !old.some(({ path, message }) => path === violation.path && message === violation.message),
    );
    if (added.length > 0) throw this.#invalid(added);
    config.changePluginConfig(this.#name, changes);
    return () => config.changePluginConfig(this.#name, undoing);
  }

  #check(manifest: Manifest, configJson: string): string | Violation[] {
    const maxDepth = this.#deps.config.limits.maxJsonDepth;
    return manifest.configSchema.check(configJson || "{}", { maxDepth, fillDefaults: true });
  }

  #invalid(violations: Violation[]): TenonError {
    const place = `plugins.${this.#name}.config in ${this.#deps.home.configFile}`;
    return brokerError(
      "INVALID_CONFIG",
      `Bad config for ${this.#name} (${place}): ${describeViolations(violations)}`,
      { violations },
    );
  }
}

function parseValue(valueJson: string): unknown {
  try {
    return parseExact(valueJson);
  } catch (cause) {
    const { message } = TenonError.from(cause);
    throw brokerError("INVALID_CONFIG", `The value is not JSON: ${message}`);
  }
}
