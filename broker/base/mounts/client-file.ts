import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { invalidFile, readTextFile } from "../config/text-file.js";
import { isObject, valueAt } from "../json/values.js";
import { isHttpUrl, type McpSection, placeholder } from "./mcp-section.js";

/** One server of a desktop client's file, split into what may be stored and what may not. */
interface ClientEntry {
  readonly section: McpSection;
  /** The text behind each of the section's placeholders. It may still hold variables. */
  readonly secrets: ReadonlyMap<string, string>;
}

/** Where the clients keep their servers: most of them, VS Code's mcp.json, and its settings.json. */
const SECTIONS = [["mcpServers"], ["servers"], ["mcp", "servers"]];
/** A file in one of these belongs to the project around it. */
const SETTINGS_FOLDERS = [".vscode", ".cursor", ".gemini", ".roo"];
/** `${NAME}`, `${env:NAME}`, either with `:-default`, and `${input:id}`. */
const VARIABLE = /\$\{(?:(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?|input:([^{}]+))\}/g;
const CREDENTIAL_FLAG = /^--?[\w-]*(key|token|secret|password|header)$/i;
const CREDENTIAL_ARGUMENT = /:\/\/[^/@\s]*:[^/@\s]*@|(key|token|secret|password)=./i;

/** The JSON file in which a desktop client lists its MCP servers. */
export class ClientFile {
  /** Each server's entry by name. They are not checked here, so that a bad one does not fail the others. */
  readonly servers: ReadonlyMap<string, unknown>;
  /** Where relative paths start. */
  readonly baseDir: string;

  /** `path` is absolute. */
  constructor(readonly path: string) {
    const root = readJson(path);
    const sections = SECTIONS.map((keys) => valueAt(root, keys)).filter(isObject);
    if (sections.length === 0) throw invalidFile(`${path} has no "mcpServers" or "servers" object`);
    this.servers = new Map(sections.flatMap((section) => Object.entries(section)));
    const dir = dirname(path);
    this.baseDir = SETTINGS_FOLDERS.includes(basename(dir)) ? dirname(dir) : dir;
  }

  /** Fills in the variables that name paths, such as ${workspaceFolder}, and leaves any others. */
  expandPaths(text: string): string {
    const paths = new Map([
      ["workspaceFolder", this.baseDir],
      ["workspaceFolderBasename", basename(this.baseDir)],
      ["userHome", homedir()],
      ["pathSeparator", sep],
      ["/", sep],
    ]);
    return text.replace(/\$\{([^{}]+)\}/g, (whole, name: string) => paths.get(name) ?? whole);
  }
}

export function isDisabled(entry: unknown): boolean {
  return isObject(entry) && (String(entry.disabled) === "true" || String(entry.enabled) === "false");
}

export function readEntry(file: ClientFile, server: string): ClientEntry {
  const entry = file.servers.get(server);
  if (entry === undefined) throw invalidFile(`${file.path} has no server "${server}"`);
  if (!isObject(entry)) throw invalidFile('it must be an object with "command" or "url"');
  const secrets = new Map<string, string>();
  const hide = (key: string, text: string): string => {
    secrets.set(key, file.expandPaths(text));
    return placeholder(key);
  };
  const hideAll = (texts: [string, string][]): Record<string, string> | undefined =>
    texts.length > 0 ? Object.fromEntries(texts.map(([key, text]) => [key, hide(key, text)])) : undefined;
  const pathOf = (key: string): string =>
    withHome(expand(file.expandPaths(textOf(entry[key], key)), process.env));

  const url = entry.url ?? entry.serverUrl ?? entry.httpUrl;
  if (url && !entry.command) {
    const text = textOf(url, "url").trim();
    if (!isHttpUrl(text) && !text.startsWith("${"))
      throw invalidFile('"url" must begin with http:// or https://');
    const headers = hideAll(textsOf(entry.headers, "headers"));
    return { section: { url: /[?@$]/.test(text) ? hide("url", text) : text, headers }, secrets };
  }
  if (!entry.command) throw invalidFile('it has neither "command" nor "url"');

  const given = entry.args ?? [];
  if (!Array.isArray(given)) throw invalidFile('"args" must be a list');
  const args = given
    .map((arg) => withHome(file.expandPaths(textOf(arg, "args"))))
    .map((arg, index, all) => (mayBeSecret(arg, all[index - 1]) ? hide(`args.${index}`, arg) : arg));
  const envFile = entry.envFile ? readEnvFile(resolve(file.baseDir, pathOf("envFile"))) : [];
  const env = hideAll([...envFile, ...textsOf(entry.env, "env")]);
  const cwd = resolve(file.baseDir, entry.cwd ? pathOf("cwd") : ".");
  return { section: { command: [pathOf("command"), ...args], cwd, env }, secrets };
}

/** The secrets of one server, as the file has them now. Each is read only if it is needed. */
export function secretsIn(source: { file: string; server: string }): [string, () => string][] {
  const { secrets } = readEntry(new ClientFile(source.file), source.server);
  return Array.from(secrets, ([key, text]) => [key, () => expand(text, process.env)]);
}

function readJson(path: string): unknown {
  const text = readTextFile(path);
  const errors: ParseError[] = [];
  const root: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return root;
  if (text.trim() === "") throw invalidFile(`${path} is empty`);
  if (/^\s*```/.test(text))
    throw invalidFile(`${path} begins with a Markdown fence; remove the \`\`\` lines`);
  // The text is not quoted, since it may hold a credential.
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const place = `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  const fault = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw invalidFile(`${place}: not valid JSON: ${fault.toLowerCase()}`);
}

function expand(text: string, env: NodeJS.ProcessEnv): string {
  return text.replace(VARIABLE, (_, name: string, fallback?: string, input?: string) => {
    if (input)
      throw invalidFile(`the client asks its user for "${input}"; give the value with "tenon secret set"`);
    const value = fallback === undefined ? env[name] : env[name] || fallback;
    if (typeof value !== "string") throw invalidFile(`the variable ${name} is not set`);
    return value;
  });
}

function mayBeSecret(arg: string, previous = ""): boolean {
  return arg.search(VARIABLE) >= 0 || CREDENTIAL_ARGUMENT.test(arg) || CREDENTIAL_FLAG.test(previous);
}

function withHome(text: string): string {
  return text.replace(/^~(?=\/|$)/, homedir);
}

function readEnvFile(path: string): [string, string][] {
  return textsOf(parseEnv(new TextDecoder().decode(readFileSync(path))), "envFile");
}

function textsOf(value: unknown, key: string): [string, string][] {
  if (value === undefined || value === null) return [];
  if (!isObject(value)) throw invalidFile(`"${key}" must be an object`);
  const present = Object.entries(value).filter(([, text]) => text !== null);
  return present.map(([name, text]) => [name, textOf(text, `${key}.${name}`)]);
}

/** Numbers and booleans count as text, since people write ports and switches without quotes. */
function textOf(value: unknown, key: string): string {
  if (typeof value === "object") throw invalidFile(`"${key}" must be text`);
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw invalidFile(`"${key}" has a number too long to be read exactly; put it in quotes`);
  return String(value);
}
