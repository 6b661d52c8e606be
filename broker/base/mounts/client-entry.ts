import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { decode } from "#decode";
import { invalidFile } from "../config/text-file.js";
import { isObject, type JsonObject } from "../json/values.js";
import { ClientFile, type ListedServer } from "./client-file.js";
import { COMMON, itemsOf, type ReadValue, textOf, textsOf, withHome } from "./client-formats.js";
import { isHttpUrl, type McpSection, placeholder } from "./mcp-section.js";

/** One server of a desktop client's file, split into what may be stored and what may not. */
interface ClientEntry {
  readonly section: McpSection;
  /** What lies behind each of the section's placeholders. */
  readonly secrets: ReadonlyMap<string, ReadValue>;
  /** Where the mount will differ from what the client does with the entry. */
  readonly warnings: readonly string[];
}

const CREDENTIAL_FLAG = /^--?[\w-]*(key|token|secret|password|header)$/i;
const CREDENTIAL_ARGUMENT = /:\/\/[^/@\s]*:[^/@\s]*@|(key|token|secret|password)=./i;
/** The keys that hide tools or sign in. Nobody should believe that they still do. */
const NOT_APPLIED = /^((en|dis)abled(_t|T)ools|(in|ex)cludeTools|headersHelper|http_headers_helper|oauth)$/;

export function readEntry(file: ClientFile, server: ListedServer): ClientEntry {
  const { format, project } = server;
  if (!isObject(server.entry)) throw invalidFile('it must be an object with "command" or "url"');
  const entry = format.commonKeys(server.entry);
  const forwarded = format.forwarded?.(server.entry);
  const warnings = keysNotApplied(entry).map((key) => `its "${key}" is not applied`);
  const baseDir = project !== undefined && existsSync(project) ? project : file.baseDir;

  const secrets = new Map<string, ReadValue>();
  const withPaths = (text: string): string => (format === COMMON ? expandPaths(text, baseDir) : text);
  const reader = (text: string): ReadValue => {
    return () => format.expand(withPaths(text), file.path);
  };
  const variableAt = (text: string): number => (format.variable ? text.search(format.variable) : -1);
  const hide = (key: string, read: ReadValue): string => {
    secrets.set(key, read);
    return placeholder(key);
  };
  const hideAll = (texts: [string, string][], more: [string, ReadValue][] = []) => {
    const all = [...texts.map(([key, text]) => [key, reader(text)] as const), ...more];
    return all.length > 0 ? Object.fromEntries(all.map(([key, read]) => [key, hide(key, read)])) : undefined;
  };
  const pathOf = (key: string): string => withHome(reader(textOf(entry[key], key).trim())());

  if (entry.url && !entry.command) {
    const text = textOf(entry.url, "url").trim();
    if (!isHttpUrl(text) && variableAt(text) !== 0)
      throw invalidFile('"url" must begin with http:// or https://');
    const headers = hideAll(textsOf(entry.headers, "headers"), forwarded?.headers);
    const url = /[?@$]/.test(text) || variableAt(text) >= 0 ? hide("url", reader(text)) : text;
    return { section: { url, headers }, secrets, warnings };
  }
  if (!entry.command) throw invalidFile('it has neither "command" nor "url"');
  if (Array.isArray(entry.command))
    throw invalidFile('"command" must be text; give the program there, and its arguments in "args"');

  const args = itemsOf(entry.args, "args")
    .map((arg) => withHome(withPaths(textOf(arg, "args"))))
    .map((arg, index, all) =>
      variableAt(arg) >= 0 || looksSecret(arg, all[index - 1]) ? hide(`args.${index}`, reader(arg)) : arg,
    );
  const envFile = entry.envFile ? readEnvFile(resolve(baseDir, pathOf("envFile"))) : [];
  const env = hideAll([...envFile, ...textsOf(entry.env, "env")], forwarded?.env);
  const cwd = resolve(baseDir, entry.cwd ? pathOf("cwd") : ".");
  if (project !== undefined && project !== baseDir)
    warnings.push(`its project's folder does not exist, so it runs in ${cwd}`);
  return { section: { command: [pathOf("command"), ...args], cwd, env }, secrets, warnings };
}

/** The secrets of one server, as the file has them now. Each is read only if it is needed. */
export function secretsIn(source: { file: string; server: string }): [string, ReadValue][] {
  const file = new ClientFile(source.file);
  return [...readEntry(file, file.find(source.server)).secrets];
}

function keysNotApplied(entry: JsonObject): string[] {
  return Object.keys(entry).filter(
    (key) => NOT_APPLIED.test(key) && entry[key] && JSON.stringify(entry[key]) !== "[]",
  );
}

/** Fills in the variables that name paths, such as ${workspaceFolder}, and leaves any others. */
function expandPaths(text: string, baseDir: string): string {
  const paths = new Map([
    ["workspaceFolder", baseDir],
    ["workspaceFolderBasename", basename(baseDir)],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  return text.replace(/\$\{([^{}]+)\}/g, (whole, name: string) => paths.get(name) ?? whole);
}

function looksSecret(arg: string, previous = ""): boolean {
  return CREDENTIAL_ARGUMENT.test(arg) || CREDENTIAL_FLAG.test(previous);
}

function readEnvFile(path: string): [string, string][] {
  return textsOf(parseEnv(decode(readFileSync(path))), "envFile");
}
