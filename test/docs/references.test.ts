import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { Config } from "../../dist/broker/base/config/config.js";
import { CONFIG_SCHEMA } from "../../dist/broker/base/config/config-schema.js";
import { durationMs } from "../../dist/broker/base/config/formats.js";
import { LIMITS_SCHEMA, resolveLimits } from "../../dist/broker/base/config/limits.js";
import { SECRET_SCHEMA } from "../../dist/broker/base/config/secrets.js";
import { homeAt } from "../../dist/broker/base/home/home.js";
import { addConnectionOptions } from "../../dist/broker/cli/client/connection.js";
import { groupsFor } from "../../dist/broker/cli/groups.js";
import { DEFAULT_INTERPRETER } from "../../dist/broker/plugins/python/interpreter.js";
import { ROOT } from "../support/broker.js";

/** A page without its code blocks. */
const prose = (page: string) => readFileSync(join(ROOT, page), "utf8").replace(/^```.*?^```$/gms, "");

/** The rows of each table on a page whose heading begins with this cell, with the first cell's backticks off. */
function rowsOf(page: string, heading: string): string[][] {
  return prose(page)
    .split("\n\n")
    .filter((block) => block.startsWith(`| ${heading} |`))
    .flatMap((table) => table.trim().split("\n").slice(2))
    .map((line) => line.split(/(?<!\\)\|/).map((cell) => cell.trim()))
    .map(([, first, ...rest]) => [first.replaceAll("`", ""), ...rest]);
}

describe("docs/reference/cli.md", async () => {
  const program = new Command().enablePositionalOptions();
  for (const load of groupsFor()) (await load()).addCommands(program);
  addConnectionOptions(program);
  // A command with options of its own does something itself, even if it has commands below it.
  const isRun = ({ commands, options }) =>
    commands.length === 0 || options.some(({ long }) => ["--json", "--no-open"].includes(long));
  const leavesOf = (command, path: string[]) => [
    ...(isRun(command) ? [[path.join(" "), command]] : []),
    ...command.commands.flatMap((child) => leavesOf(child, [...path, child.name()])),
  ];
  const commands = new Map(leavesOf(program, []));
  const rows = rowsOf("docs/reference/cli.md", "Command");
  const nameIn = ([usage]: string[]) => /^[a-z]+( [a-z][a-z-]*)?/.exec(usage)?.[0];
  const shared = program.options.map(({ long }) => long);

  /** A default that the daemon applies is known to the command only by its help. */
  const defaultOf = ({ defaultValue, description }) =>
    defaultValue?.toString() ?? /\(default: (?!all\))(\w+)\)/.exec(description)?.[1];

  test("has every command, and no other", () => {
    expect(new Set(rows.map(nameIn))).toEqual(new Set(commands.keys()));
  });

  test("gives each command's options, with their defaults", () => {
    for (const [name, command] of commands) {
      const text = rows.filter((row) => nameIn(row) === name).map(([usage, , options]) => usage + options);
      const documented = Array.from(
        text.join().matchAll(/(--[a-z-]+)(?:[^`,]*` \((\w+)\))?/g),
        ([, flag, value]) => [flag, /^\d+s$/.test(value) ? String(durationMs(value)) : value],
      );
      const options = command.options.filter(({ long }) => !shared.includes(long));
      expect
        .soft(Object.fromEntries(documented), name)
        .toStrictEqual(Object.fromEntries(options.map((option) => [option.long, defaultOf(option)])));
    }
  });

  test("names the options that all commands share", () => {
    expect(shared.filter((flag) => !prose("docs/reference/cli.md").includes(`${flag}\``))).toEqual([]);
  });
});

describe("docs/reference/configuration.md", () => {
  const rows = rowsOf("docs/reference/configuration.md", "Key");
  const PLACEHOLDERS = { plugins: "NAME", rate_limits: "PRINCIPAL" };

  /** Each key that takes a value, with whether its section requires it. */
  function keysOf(schema, path: string[] = [], isRequired = false): [string, boolean][] {
    const name = path.join(".");
    if (name in PLACEHOLDERS) return keysOf(schema.additionalProperties, [name, PLACEHOLDERS[name]]);
    if (schema.else) return [[name, isRequired], ...keysOf(schema.else, path)];
    if (!schema.properties || schema === SECRET_SCHEMA || schema === LIMITS_SCHEMA)
      return [[name, isRequired]];
    return Object.entries(schema.properties).flatMap(([key, child]) =>
      keysOf(child, [...path, key], schema.required?.includes(key)),
    );
  }

  test("has every key and no other, and says which are required", () => {
    const documented = rows.map(([key, value]) => [key, value === "required"]);
    expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(keysOf(CONFIG_SCHEMA)));
  });

  test("gives defaults that change nothing when they are written out", () => {
    const home = homeAt(mkdtempSync(join(tmpdir(), "tenon-docs-")));
    onTestFinished(() => rmSync(home.root, { recursive: true }));
    function settingsFrom(file: object) {
      writeFileSync(home.configFile, JSON.stringify(file));
      const config = Config.load(home);
      const python = config.python ?? DEFAULT_INTERPRETER;
      return { ...config, python, plugin: config.plugin("name"), memory: config.memoryLimitBytes("name") };
    }
    const file = { llm: { base_url: "http://localhost/v1" }, tracing: { endpoint: "http://localhost" } };
    const expected = settingsFrom(file);

    const literals = rows.filter(([, value]) => /^`[^`]+`$/.test(value));
    for (const [key, value] of literals) {
      const path = key.toLowerCase().split(".");
      const section = path.slice(0, -1).reduce((parent, name) => (parent[name] ??= {}), file);
      section[path.at(-1)] = parse(value.slice(1, -1));
    }
    expect(literals.map(([key]) => key)).toContain("llm.timeout");
    expect(settingsFrom(file)).toEqual(expected);
  });
});

test("docs/reference/limits.md has every key of limits, with its default", () => {
  const rows = rowsOf("docs/reference/limits.md", "Key");
  expect(rows.map(([key]) => key).sort()).toEqual(Object.keys(LIMITS_SCHEMA.properties).sort());
  const defaults = Object.fromEntries(rows.map(([key, value]) => [key, parse(value.split("`")[1])]));
  expect(resolveLimits(defaults)).toEqual(resolveLimits());
});

describe("links", () => {
  const pagesIn = (folder: string): string[] =>
    readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) return path.endsWith(".md") ? [path] : [];
      return /^(\.|(node_modules|dist|target|venv)$)/.test(entry.name) ? [] : pagesIn(path);
    });

  const linksIn = (page: string) =>
    Array.from(prose(page).matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g), ([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    }));

  /** As GitHub makes them. */
  const anchorsOf = (page: string) =>
    Array.from(prose(page).matchAll(/^#+ (.*)$/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    );

  test("every relative link and anchor resolves", () => {
    const broken = pagesIn(".")
      .flatMap(linksIn)
      .filter(
        ({ target, anchor }) =>
          !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
      );
    expect(broken).toEqual([]);
  });

  test("the README leads to the index, and the index to every page of the docs", () => {
    const targetsIn = (page: string) => linksIn(page).map(({ target }) => target);
    const index = "docs/README.md";
    expect(targetsIn("README.md")).toContain(index);
    expect(pagesIn("docs").filter((page) => !targetsIn(index).includes(page))).toEqual([index]);
  });

  test("the architecture page has the broker's layers in their order, and names no folder that is gone", () => {
    const named = rowsOf("docs/architecture.md", "Folder").flatMap(([paths]) => paths.split(", "));
    const layers = named.filter((path) => path.startsWith("broker/"));
    const folders = readdirSync(join(ROOT, "broker"), { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => `broker/${name}/`);
    expect([...layers].sort()).toEqual(folders.sort());
    expect(named.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);

    const { forbidden } = createRequire(import.meta.url)(join(ROOT, ".dependency-cruiser.cjs"));
    const mayImport = (from: string, to: string) =>
      !forbidden.some(
        (rule) =>
          rule.name.endsWith("-imports-upward") && from.match(rule.from.path) && to.match(rule.to.path),
      );
    expect(layers.map((from) => layers.filter((to) => mayImport(from, to)))).toEqual(
      layers.map((_, index) => layers.slice(index)),
    );
  });
});
