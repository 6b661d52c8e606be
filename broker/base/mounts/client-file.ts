import { basename, dirname } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { invalidFile, readTextFile } from "../config/text-file.js";
import { isObject, listOf, valueAt } from "../json/values.js";
import { didYouMean } from "../nearest.js";
import { type ClientFormat, CODEX, COMMON, OPENCODE, ZED } from "./client-formats.js";

export interface ListedServer {
  /** Unique in the file. It is the name, or NAME@PROJECT, so that it still finds this server when others come. */
  readonly id: string;
  readonly name: string;
  /** The folder of the Claude Code project that lists it. */
  readonly project: string | undefined;
  readonly format: ClientFormat;
  /** It is not checked here, so that a bad one does not fail the others. */
  readonly entry: unknown;
  readonly isDisabled: boolean;
}

const SECTIONS = ["mcpServers", "servers", "projects", "context_servers", "mcp", "mcp_servers"];
/** A file in one of these belongs to the project around it. */
const SETTINGS_FOLDERS = [".vscode", ".cursor", ".gemini", ".roo", ".zed", ".codex", ".opencode"];

/** The JSON or TOML file in which a desktop client lists its MCP servers. */
export class ClientFile {
  readonly servers: readonly ListedServer[];
  /** Where relative paths start. */
  readonly baseDir: string;

  /** `path` is absolute. */
  constructor(readonly path: string) {
    const root = readDocument(path);
    if (!SECTIONS.some((key) => isObject(valueAt(root, [key]))))
      throw invalidFile(`${path} has no section that lists servers: ${SECTIONS.join(", ")}`);
    this.servers = [...new Map(serversIn(root).map((server) => [server.id, server])).values()];
    const dir = dirname(path);
    this.baseDir = SETTINGS_FOLDERS.includes(basename(dir)) ? dirname(dir) : dir;
  }

  /** Takes a server's id, or a name that only one server has. */
  find(wanted: string): ListedServer {
    const exact = this.servers.find(({ id }) => id === wanted);
    const [server, ...others] = exact ? [exact] : this.servers.filter(({ name }) => name === wanted);
    if (!server) {
      const names = this.servers.map(({ name }) => name);
      throw invalidFile(`${this.path} has no server "${wanted}"${didYouMean(wanted, names)}`);
    }
    if (others.length === 0) return server;
    const ids = [server, ...others].map(({ id }) => id).join(", ");
    throw invalidFile(`several projects have a server "${wanted}"; name one of ${ids}`);
  }
}

/** Of two servers with one id, the later counts. */
function serversIn(root: unknown): ListedServer[] {
  const at = (...keys: string[]): [string, unknown][] => {
    const section = valueAt(root, keys);
    return isObject(section) ? Object.entries(section) : [];
  };
  const listed = (
    [name, entry]: [string, unknown],
    format: ClientFormat,
    project?: string,
  ): ListedServer => ({
    id: project === undefined ? name : `${name}@${project}`,
    name,
    project,
    format,
    entry,
    isDisabled:
      (isObject(entry) && (isWord(entry.disabled, "true") || isWord(entry.enabled, "false"))) ||
      listOf(valueAt(root, ["projects", project ?? "", "disabledMcpServers"])).includes(name),
  });
  // Under `mcp`, opencode has its servers, VS Code has `servers` and other clients have settings.
  const nested = isServer(valueAt(root, ["mcp", "servers"])) ? [] : at("mcp", "servers");
  return [
    ...at("context_servers").map((server) => listed(server, ZED)),
    ...at("mcp_servers").map((server) => listed(server, CODEX)),
    ...at("mcp").flatMap((server) => (isServer(server[1]) ? listed(server, OPENCODE) : [])),
    ...[...at("mcpServers"), ...at("servers"), ...nested].map((server) => listed(server, COMMON)),
    ...at("projects").flatMap(([project]) =>
      at("projects", project, "mcpServers").map((server) => listed(server, COMMON, project)),
    ),
  ];
}

function isServer(value: unknown): boolean {
  return isObject(value) && [value.type, value.command, value.url].some((given) => given && !isObject(given));
}

/** People write switches with and without quotes. */
function isWord(value: unknown, word: string): boolean {
  return typeof value !== "object" && String(value) === word;
}

/** No error quotes the text, since it may hold a credential. */
function readDocument(path: string): unknown {
  const text = readTextFile(path);
  if (text.trim() === "") throw invalidFile(`${path} is empty`);
  if (/^\s*```/.test(text))
    throw invalidFile(`${path} begins with a Markdown fence; remove the \`\`\` lines`);
  const mayBeToml = /\.toml$/i.test(path) || /^[ \t]*\[[ \t"']*mcp_servers/m.test(text);
  return mayBeToml && !/^\s*[{/]/.test(text) ? readToml(path, text) : readJson(path, text);
}

function readToml(path: string, text: string): unknown {
  try {
    return parseToml(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const fault = error.message.replace(/^Invalid TOML document: |\n.*/gs, "");
    throw invalidFile(`${path}:${error.line}:${error.column}: not valid TOML: ${fault}`);
  }
}

function readJson(path: string, text: string): unknown {
  const errors: ParseError[] = [];
  const root: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return root;
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const place = `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  const fault = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw invalidFile(`${place}: not valid JSON: ${fault.toLowerCase()}`);
}
