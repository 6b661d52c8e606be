import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import semver from "semver";
import { messageOf, type TenonError } from "#sdk/errors";
import { COMMAND_SCHEMA, holdsArguments } from "../../base/command-line.js";
import { ISOLATION_SCHEMA, type Isolation } from "../../base/config/config-schema.js";
import { YamlFile } from "../../base/config/yaml-file.js";
import { brokerError } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import {
  ADAPTER,
  adapterEnvironment,
  MCP_SCHEMA,
  type McpSection,
  mcpSectionProblem,
} from "../../base/mounts/mcp-section.js";
import { DEFAULT_PLUGIN_PERMISSIONS, NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { type BlockingSchema, compileBlocking } from "../../base/schemas/blocking.js";
import { PACKAGE_ROOT, VERSION } from "../../base/version.js";
import { PROGRAM_RUNNER, TOOLS_SCHEMA, type ToolsSection } from "./programs.js";
import { impliedPlugin, type PythonEntry, parsePythonEntry, TOOL_SUFFIX } from "./python-entry.js";

export const MANIFEST_FILE = "plugin.yaml";
/** A plugin that is one file, named after what comes before the suffix. */
export const SINGLE_FILE = /^(.+)_plugin\.(?:js|mjs|cjs|ts|py)$/;

/** The SDKs that a plugin's build needs on disk. Python's is in the plugin's environment instead. */
const SDKS = ["ts", "go", "java", "rust"] as const;
export type Sdk = (typeof SDKS)[number];

export type Command = readonly [program: string, ...args: string[]];

/** Which kind of program a plugin is. Each kind resolves to a command. */
export type Entry =
  | { readonly kind: "command"; readonly command: Command }
  | { readonly kind: "node"; readonly module: string }
  | PythonEntry;

export interface Manifest {
  readonly name: string;
  /** Where its commands run. */
  readonly dir: string;
  readonly entry: Entry;
  /** The programs that are its tools, if it has no code that speaks the protocol. */
  readonly tools: ToolsSection | undefined;
  readonly build: Command | undefined;
  /** The SDK that is copied into its folder before a build. */
  readonly sdk: Sdk | undefined;
  /** The version that it states for its package. Its Hello may say another. */
  readonly version: string | undefined;
  readonly requires: string | undefined;
  readonly depends: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string>>;
  readonly configSchemaJson: string;
  readonly configSchema: BlockingSchema;
  readonly permissions: readonly string[];
  readonly sandbox: Isolation;
}

interface ManifestFile {
  name?: string;
  command?: Command;
  node?: string;
  python?: string;
  mcp?: McpSection;
  tools?: ToolsSection;
  build?: Command;
  sdk?: Sdk;
  version?: string;
  requires?: string;
  depends?: Record<string, string>;
  env?: Record<string, string>;
  config_schema?: object;
  permissions?: string[];
  sandbox?: Isolation;
}

type Basics = Pick<Manifest, "name" | "dir" | "entry">;

/** Makes an error that names the file, and the line of the key that is to blame if there is one. */
type ErrorAt = (key: keyof ManifestFile | undefined, message: string) => TenonError;

const RANGE = { type: "string", format: "semver-range" };
const SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    name: { type: "string", format: "name" },
    command: COMMAND_SCHEMA,
    node: { type: "string", minLength: 1 },
    python: { type: "string", minLength: 1 },
    mcp: MCP_SCHEMA,
    tools: TOOLS_SCHEMA,
    build: COMMAND_SCHEMA,
    sdk: { enum: SDKS },
    version: { type: "string" },
    requires: RANGE,
    depends: { type: "object", additionalProperties: RANGE },
    env: { type: "object", additionalProperties: { type: "string" } },
    config_schema: { type: "object" },
    permissions: { type: "array", items: { type: "string", format: "permission" } },
    sandbox: ISOLATION_SCHEMA,
  },
};

/** Reads the plugin at `path`, a folder or a single file. */
export function readManifest(path: string): Manifest {
  const defaultName = nameFromPath(path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw invalid(`${path} does not exist`);
  if (!stats.isDirectory()) {
    if (!SINGLE_FILE.test(basename(path))) {
      throw invalid(
        `${path} is not a plugin: give a folder with a ${MANIFEST_FILE}, or a file named *_plugin.js or *_plugin.py`,
      );
    }
    if (!path.endsWith(TOOL_SUFFIX))
      return defaultManifest(path, {
        name: defaultName,
        dir: dirname(path),
        entry: { kind: "node", module: resolve(path) },
      });
    // The requirements of a linked file lie beside the file itself.
    const target = realpathSync(path);
    const entry: Entry = { kind: "python", target, libraries: "requirements" };
    return defaultManifest(path, { name: defaultName, dir: dirname(target), entry });
  }
  const file = join(path, MANIFEST_FILE);
  if (!existsSync(file)) {
    const plugin = impliedPlugin(path);
    if (plugin) return defaultManifest(path, { ...plugin, dir: path });
    throw invalid(`${path} has no ${MANIFEST_FILE}, Python entry point or *${TOOL_SUFFIX}`);
  }
  const yaml = YamlFile.read(file);
  const errorAt: ErrorAt = (key, message) =>
    key ? yaml.errorAt([key], message) : invalid(`${file}: ${message}`);
  const given = yaml.values<ManifestFile>(SCHEMA);
  return complete(given, { name: defaultName, dir: path, entry: entryOf(given, path, errorAt) }, errorAt);
}

/** The manifest of a plugin that has no plugin.yaml. */
export function defaultManifest(path: string, basics: Basics): Manifest {
  return complete({}, basics, (_key, message) => invalid(`${path}: ${message}`));
}

export function nameFromPath(path: string): string {
  return SINGLE_FILE.exec(basename(path))?.[1] ?? basename(path);
}

export function checkRequires({ name, requires }: Manifest): void {
  if (requires !== undefined && !semver.satisfies(VERSION, requires, { includePrerelease: true })) {
    throw brokerError("BROKER_VERSION", `${name} requires Tenon ${requires}, and this is ${VERSION}`);
  }
}

export function checkDependencyVersion(dependent: Manifest, name: string, version: string): void {
  const range = dependent.depends[name] ?? "*";
  if (semver.satisfies(version, range, { includePrerelease: true })) return;
  throw brokerError(
    "DEPENDENCY",
    `${dependent.name} depends on ${name} ${range}, but ${name} is version ${version}`,
  );
}

export function commandOf(entry: Exclude<Entry, PythonEntry>): Command {
  if (entry.kind === "command") return entry.command;
  return [process.execPath, join(PACKAGE_ROOT, "dist/hosts/node/main.js"), entry.module];
}

function complete(given: ManifestFile, basics: Basics, errorAt: ErrorAt): Manifest {
  const name = given.name ?? basics.name;
  if (!NAME_PATTERN.test(name))
    throw errorAt(undefined, `"${name}" cannot be a plugin's name: use ${NAME_RULE}`);
  if (given.version !== undefined && semver.valid(given.version) === null)
    throw errorAt("version", `"${given.version}" is not a semantic version, such as 1.2.0`);
  const configSchemaJson = given.config_schema ? stringifyExact(given.config_schema) : "";
  return {
    ...basics,
    name,
    tools: given.tools,
    build: given.build,
    sdk: given.sdk,
    version: given.version,
    requires: given.requires,
    depends: given.depends ?? {},
    env: { ...given.env, ...(given.mcp && adapterEnvironment(name, basics.dir, given.mcp)) },
    configSchemaJson,
    configSchema: compileConfigSchema(configSchemaJson, errorAt),
    permissions: given.permissions ?? defaultPermissions(given),
    sandbox: given.sandbox ?? "none",
  };
}

function defaultPermissions({ mcp, tools }: ManifestFile): readonly string[] {
  if (tools) return [];
  if (!mcp) return DEFAULT_PLUGIN_PERMISSIONS;
  return mcp.url === undefined ? [] : ["network"];
}

function entryOf({ command, node, python, mcp, tools }: ManifestFile, dir: string, errorAt: ErrorAt): Entry {
  const entries: Entry[] = [];
  if (command) entries.push({ kind: "command", command });
  if (node) entries.push({ kind: "node", module: resolve(dir, node) });
  if (python) {
    const entry = parsePythonEntry(python, dir);
    if (!entry) throw errorAt("python", `"${python}" is neither a .py file nor package.module:Class`);
    entries.push(entry);
  }
  if (mcp) {
    const problem = mcpSectionProblem(mcp);
    if (problem) throw errorAt("mcp", `mcp: ${problem}`);
    if (mcp.command && holdsArguments(mcp.command[0] ?? "", resolve(dir, mcp.cwd ?? ".")))
      throw errorAt("mcp", `mcp.command: must be ${COMMAND_SCHEMA.description}`);
    entries.push({ kind: "node", module: ADAPTER });
  }
  if (tools) {
    if (Object.keys(tools).length === 0) throw errorAt("tools", "tools: give at least one tool");
    entries.push({ kind: "node", module: PROGRAM_RUNNER });
  }
  const [entry] = entries;
  if (entry && entries.length === 1) return entry;
  throw errorAt(
    (tools && "tools") ?? (mcp && "mcp") ?? entries[1]?.kind,
    'say how to start the plugin with exactly one of "command", "node", "python", "mcp" and "tools"',
  );
}

function compileConfigSchema(schemaJson: string, errorAt: ErrorAt): BlockingSchema {
  try {
    return compileBlocking(schemaJson);
  } catch (error) {
    throw errorAt("config_schema", `the schema cannot be used: ${messageOf(error)}`);
  }
}

function invalid(message: string): TenonError {
  return brokerError("INVALID_MANIFEST", message);
}
