import { createHash } from "node:crypto";
import { basename, resolve } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { McpServerSchema } from "#gen/admin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { holdsArguments } from "../../base/command-line.js";
import { invalidFile } from "../../base/config/text-file.js";
import { brokerError } from "../../base/errors.js";
import { readEntry } from "../../base/mounts/client-entry.js";
import { ClientFile, type ListedServer } from "../../base/mounts/client-file.js";
import { OPENCODE } from "../../base/mounts/client-formats.js";
import { isHttpUrl, type McpSection } from "../../base/mounts/mcp-section.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { usageError } from "../terminal/failure.js";
import { note } from "../terminal/output.js";

export type McpServer = MessageInitShape<typeof McpServerSchema>;

export interface MountOptions {
  readonly env?: string[];
  readonly header?: string[];
}

/** The namespaces that no plugin's tools may have. */
const TAKEN_NAMES = ["tenon", "workflow", "builtin"];
const MAX_STEM_LENGTH = 55;

/** The server of `plugin add --mcp NAME -- COMMAND...`, or of the same with a URL. */
export function serverOf(name: string, words: string[], { env, header }: MountOptions): McpServer {
  const [first] = words;
  if (!NAME_PATTERN.test(name)) throw usageError(`"${name}" cannot be a plugin's name: use ${NAME_RULE}`);
  if (!first)
    throw usageError(`Give the server's command or URL: tenon plugin add --mcp ${name} -- COMMAND...`);
  if (!isHttpUrl(first)) {
    if (header) throw usageError("--header goes with a URL; a command takes --env");
    if (holdsArguments(first, process.cwd())) {
      throw usageError(
        `The command and its arguments are in one string. Leave out the quotes: tenon plugin add --mcp ${name} -- PROGRAM ARGUMENT...`,
      );
    }
    return { name, command: words, cwd: process.cwd(), env: pairsOf(env, "=", "--env") };
  }
  if (words.length > 1) throw usageError("A URL takes no arguments");
  if (env) throw usageError("--env goes with a command; a URL takes --header");
  return { name, url: first, headers: pairsOf(header, ":", "--header") };
}

/** Adds each server of a desktop client's file, or those that are named. A failure does not stop the rest. */
export async function addFromFile(
  path: string,
  named: string[],
  add: (server: McpServer) => Promise<void>,
): Promise<void> {
  const file = new ClientFile(resolve(path));
  const servers = named.length > 0 ? named : file.servers.map(({ id }) => id);
  if (servers.length === 0) throw usageError(`${path} lists no servers`);
  const names = pluginNames(file.servers);
  const failed: string[] = [];
  for (const server of servers) {
    try {
      const listed = file.find(server);
      if (named.length === 0 && listed.isDisabled) {
        note(`Skipping "${server}", which is disabled`);
        continue;
      }
      const { section, secrets, warnings } = readEntry(file, listed);
      if (section.command && holdsArguments(section.command[0] ?? "", section.cwd ?? file.baseDir)) {
        const list = listed.format === OPENCODE ? "command" : "args";
        throw invalidFile(
          `its program and arguments are in one string; give each argument as its own item of "${list}"`,
        );
      }
      const name = names.get(listed.id);
      note(`Adding "${server}"${name === server ? "" : ` as ${name}`}`);
      for (const warning of warnings) note(`Warning: ${warning}`);
      if (secrets.size > 0)
        note(`Not copied, but read from ${file.path} at each start: ${[...secrets.keys()].join(", ")}`);
      await add({
        name,
        ...fieldsOf(section),
        ...(secrets.size > 0 && { secretsFrom: { file: file.path, server: listed.id } }),
      });
    } catch (error) {
      // With no daemon, every server would fail alike.
      if (error instanceof TenonError && error.code === Code.Unavailable && !error.reason) throw error;
      note(`"${server}" failed: ${messageOf(error)}`);
      failed.push(server);
    }
  }
  if (failed.length === 0) return;
  const message = `${failed.length} of ${servers.length} servers failed: ${failed.join(", ")}`;
  throw brokerError("MOUNT_FAILED", message);
}

function fieldsOf({ command = [], ...rest }: McpSection): Omit<McpServer, "$typeName"> {
  return { ...rest, command: [...command] };
}

/** The plugin's name for each id. A name that is good as it stands is kept, whatever comes before it in the file. */
function pluginNames(servers: readonly ListedServer[]): Map<string, string> {
  const isGood = (name: string): boolean => NAME_PATTERN.test(name) && !TAKEN_NAMES.includes(name);
  const isShared = ({ id, name }: ListedServer): boolean =>
    servers.some((other) => other.name === name && other.id !== id);
  const folderOf = (server: ListedServer): string | undefined =>
    server.project !== undefined && isShared(server) ? basename(server.project) : undefined;
  const isKept = (server: ListedServer): boolean => isGood(server.name) && folderOf(server) === undefined;
  const used = new Set(servers.filter(isKept).map(({ name }) => name));
  const adapt = (server: ListedServer): string => {
    const letters = `${server.name} ${folderOf(server) ?? ""}`
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase();
    const stem = (letters.match(/[a-z0-9][a-z0-9_]*/g) ?? []).join("-").slice(0, MAX_STEM_LENGTH);
    const hash = createHash("sha256").update(server.id).digest("hex").slice(0, 6);
    const name = isGood(stem) && !used.has(stem) ? stem : `${stem || "mcp"}-${hash}`;
    used.add(name);
    return name;
  };
  return new Map(servers.map((server) => [server.id, isKept(server) ? server.name : adapt(server)]));
}

function pairsOf(texts: string[] | undefined, separator: string, flag: string): Record<string, string> {
  const pairs = (texts ?? []).map((text) => {
    const at = text.indexOf(separator);
    if (at < 1) throw usageError(`${flag} takes NAME${separator}VALUE`);
    return [text.slice(0, at).trim(), text.slice(at + 1)];
  });
  return Object.fromEntries(pairs);
}
