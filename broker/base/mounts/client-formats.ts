import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { invalidFile, readTextFile } from "../config/text-file.js";
import { isObject, type JsonObject, listOf } from "../json/values.js";

/** Gives a value as it is now. It is called only if the value is needed, since it may fail. */
export type ReadValue = () => string;

/** How one family of clients writes a server. */
export interface ClientFormat {
  /** Finds the variables in a text. A client that has none takes every text literally. */
  readonly variable?: RegExp;
  /** Fills in the variables of a text in the file at `path`. */
  expand(text: string, path: string): string;
  /** The entry under the keys that most clients use: `command`, `args`, `env`, `cwd`, `url` and `headers`. */
  commonKeys(entry: JsonObject): JsonObject;
  /** The variables and headers that the entry takes from the environment by their names. */
  forwarded?(entry: JsonObject): Record<"env" | "headers", [string, ReadValue][]>;
}

/** `${NAME}`, `${env:NAME}`, either with `:-default`, and `${input:id}`. */
const DOLLAR_VARIABLE = /\$\{(?:(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?|input:([^{}]+))\}/g;

/** Claude Desktop, Claude Code, Cursor, VS Code and those that copy them. */
export const COMMON: ClientFormat = {
  variable: DOLLAR_VARIABLE,
  expand: (text) =>
    text.replace(DOLLAR_VARIABLE, (_, name: string, fallback?: string, input?: string) => {
      if (input)
        throw invalidFile(`the client asks its user for "${input}"; give the value with "tenon secret set"`);
      return fallback === undefined ? requiredVariable(name) : variableOf(name) || fallback;
    }),
  commonKeys: (entry) => ({ ...entry, url: entry.url ?? entry.serverUrl ?? entry.httpUrl }),
};

export const ZED: ClientFormat = {
  expand: (text) => text,
  commonKeys(entry) {
    const { command, url, settings, source } = entry;
    if (!command && !url && (settings || source === "extension"))
      throw invalidFile("a Zed extension starts it, and the file does not say how; add it with --mcp");
    // Older settings nest the program, its arguments and its environment.
    return isObject(command) ? { ...entry, ...command, command: command.path } : entry;
  },
};

export const OPENCODE: ClientFormat = {
  variable: /\{(env|file):[^}]+\}/g,
  // A file's name may hold a variable, so variables come first. One that is not set is empty.
  expand: (text, path) =>
    text
      .replace(/\{env:([^}]+)\}/g, (_, name: string) => variableOf(name) ?? "")
      .replace(/\{file:([^}]+)\}/g, (_, name: string) =>
        readTextFile(resolve(dirname(path), withHome(name))).trim(),
      ),
  commonKeys(entry) {
    const [command, ...args] = Array.isArray(entry.command)
      ? entry.command
      : [entry.command, ...listOf(entry.args)];
    return { ...entry, command, args, env: entry.environment ?? entry.env };
  },
};

export const CODEX: ClientFormat = {
  expand: (text) => text,
  commonKeys: (entry) => ({ ...entry, headers: entry.http_headers ?? entry.headers }),
  forwarded(entry) {
    if (entry.bearer_token !== undefined)
      throw invalidFile('Codex refuses "bearer_token"; name a variable in "bearer_token_env_var"');
    const given = new Map(textsOf(entry.env, "env"));
    const env = itemsOf(entry.env_vars, "env_vars")
      .map((item) => textOf(isObject(item) ? (item.name ?? null) : item, "env_vars"))
      .filter((name) => !given.has(name))
      .map((name): [string, ReadValue] => [name, () => variableOf(name) ?? ""]);
    const fixed = new Map(textsOf(entry.http_headers, "http_headers"));
    const headers = textsOf(entry.env_http_headers, "env_http_headers").map(
      ([header, name]): [string, ReadValue] => [
        header,
        () => variableOf(name)?.trim() || (fixed.get(header) ?? ""),
      ],
    );
    if (entry.bearer_token_env_var !== undefined) {
      const name = textOf(entry.bearer_token_env_var, "bearer_token_env_var");
      headers.push(["Authorization", () => `Bearer ${requiredVariable(name)}`]);
    }
    return { env, headers };
  },
};

function variableOf(name: string): string | undefined {
  return Object.hasOwn(process.env, name) ? process.env[name] : undefined;
}

function requiredVariable(name: string): string {
  const value = variableOf(name);
  if (value === undefined) throw invalidFile(`the variable ${name} is not set`);
  return value;
}

export function withHome(text: string): string {
  return text.replace(/^~(?=\/|$)/, homedir);
}

export function itemsOf(value: unknown, key: string): unknown[] {
  if (!Array.isArray(value ?? [])) throw invalidFile(`"${key}" must be a list`);
  return listOf(value);
}

export function textsOf(value: unknown, key: string): [string, string][] {
  if (value === undefined || value === null) return [];
  if (!isObject(value)) throw invalidFile(`"${key}" must be an object`);
  const present = Object.entries(value).filter(([, text]) => text !== null);
  return present.map(([name, text]) => [name, textOf(text, `${key}.${name}`)]);
}

/** Numbers and booleans count as text, since people write ports and switches without quotes. */
export function textOf(value: unknown, key: string): string {
  if (typeof value === "object") throw invalidFile(`"${key}" must be text`);
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw invalidFile(`"${key}" has a number too long to be read exactly; put it in quotes`);
  return String(value);
}
