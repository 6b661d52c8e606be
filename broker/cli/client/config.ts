import type { Command } from "commander";
import { AdminService } from "#gen/admin";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject } from "../../base/json/values.js";
import { didYouMean } from "../../base/nearest.js";
import { assignKeyValues, keyPath } from "../input/key-values.js";
import { member, SchemaView } from "../input/schema.js";
import { type JsonOption, jsonOption, printJson } from "../terminal/json.js";
import { print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

interface PluginConfig {
  readonly name: string;
  readonly values: JsonObject;
  readonly schema: SchemaView;
}

export function addCommands(program: Command): void {
  const config = program.command("config").description("read and change a plugin's config");

  clientCommand(config, "get <plugin> [key]")
    .description("print a plugin's config, or one value of it")
    .addOption(jsonOption())
    .action(async (name: string, key: string | undefined, { json }: JsonOption, command: Command) => {
      const current = await withDaemon(command, (daemon) => fetchConfig(daemon, name));
      if (key === undefined) return json ? printJson(current.values) : printConfig(current);
      const value = valueAt(current, key);
      return typeof value === "string" && !json ? print(value) : printJson(value);
    });

  clientCommand(config, "set <plugin> <key> <value...>")
    .description("set a value, typed by the plugin's config schema; several values make a list")
    .action((name: string, key: string, texts: string[], _, command: Command) =>
      withDaemon(command, async (daemon) => {
        const current = await fetchConfig(daemon, name);
        assignKeyValues(current.values, new Map([[key, texts]]), current.schema);
        await save(daemon, current, key);
        await print(`Set ${key} to ${stringifyExact(valueAt(current, key))}`);
      }),
    );

  clientCommand(config, "unset <plugin> <key>")
    .description("delete a value, so that its default applies")
    .action((name: string, key: string, _, command: Command) =>
      withDaemon(command, async (daemon) => {
        const current = await fetchConfig(daemon, name);
        deleteKey(current, key);
        await save(daemon, current, key);
        await print(`Unset ${key}`);
      }),
    );
}

async function fetchConfig(daemon: Channel, name: string): Promise<PluginConfig> {
  const { configJson, schemaJson } = await daemon.stub(AdminService).getPluginConfig({ name });
  const values = parseExact(configJson || "{}");
  return { name, values: isObject(values) ? values : {}, schema: SchemaView.parse(schemaJson) };
}

/** The daemon sets top-level keys, so a change further down is sent with all that surrounds it. */
async function save(daemon: Channel, { name, values, schema }: PluginConfig, changed: string): Promise<void> {
  const [key] = keyPath(changed, schema);
  const value = member(values, key);
  const valueJson = value === undefined ? undefined : stringifyExact(value);
  await daemon.stub(AdminService).setPluginConfig({ name, key, valueJson });
}

function valueAt({ name, values, schema }: PluginConfig, key: string): unknown {
  const value = keyPath(key, schema).reduce<unknown>(member, values);
  if (value !== undefined) return value;
  const message = `${name} has no value for "${key}"${didYouMean(key, Object.keys(values))}`;
  throw brokerError("CONFIG_KEY_NOT_FOUND", message);
}

function deleteKey(config: PluginConfig, key: string): void {
  // A misspelled key must not pass for a deleted one.
  valueAt(config, key);
  const path = keyPath(key, config.schema);
  const last = path.pop() ?? key;
  const parent = path.reduce<unknown>(member, config.values);
  if (Array.isArray(parent)) parent.splice(Number(last), 1);
  else if (isObject(parent)) delete parent[last];
}

function printConfig({ name, values }: PluginConfig): Promise<void> {
  return printTable({
    headings: ["KEY", "VALUE"],
    rows: Object.entries(values).map(([key, value]) => [key, stringifyExact(value)]),
    whenEmpty: `${name} has no config.`,
  });
}
