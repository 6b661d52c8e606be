import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { invalidFile } from "../../base/config/text-file.js";
import { isObject } from "../../base/json/values.js";
import { isHttpUrl, type McpSection, placeholder } from "../manifest/mcp-section.js";
import { ClientFile } from "./client-file.js";

/** One server of a desktop client's file, split into what may be stored and what may not. */
interface ClientEntry {
  readonly section: McpSection;
  /** The text behind each of the section's placeholders. It may still hold variables. */
  readonly secrets: ReadonlyMap<string, string>;
}

/** `${NAME}`, `${env:NAME}`, either with `:-default`, and `${input:id}`. */
const VARIABLE = /\$\{(?:(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?|input:([^{}]+))\}/g;
const CREDENTIAL_FLAG = /^--?[\w-]*(key|token|secret|password|header)$/i;
const CREDENTIAL_ARGUMENT = /:\/\/[^/@\s]*:[^/@\s]*@|(key|token|secret|password)=./i;

export function isDisabled(entry: unknown): boolean {
  return isObject(entry) && (String(entry.disabled) === "true" || String(entry.enabled) === "false");
}

export function readEntry(file: ClientFile, server: string): ClientEntry {
  const entry = file.servers.get(server);
  if (entry === undefined) throw invalidFile(`${file.path} has no server "${server}"`);
  if (!isObject(entry)) throw invalidFile('it must be an object with "command" or "url"');
  const secrets = new Map<string, string>();
  const hide = (key: string, text: string): string => {
    secrets.set(key, file.withPlaces(text));
    return placeholder(key);
  };
  const hideAll = (texts: [string, string][]): Record<string, string> | undefined =>
    texts.length > 0 ? Object.fromEntries(texts.map(([key, text]) => [key, hide(key, text)])) : undefined;
  const pathOf = (key: string): string =>
    withHome(expand(file.withPlaces(textOf(entry[key], key)), process.env));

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
    .map((arg) => withHome(file.withPlaces(textOf(arg, "args"))))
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

/** People write ports and switches without quotes. */
function textOf(value: unknown, key: string): string {
  if (typeof value === "object") throw invalidFile(`"${key}" must be text`);
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw invalidFile(`"${key}" has a number too long to be read exactly; put it in quotes`);
  return String(value);
}
