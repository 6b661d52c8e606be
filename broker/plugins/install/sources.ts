import { mkdir, writeFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { stringify } from "yaml";
import type { McpServer } from "#gen/admin";
import { invalidRequest } from "../../base/errors.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { MANIFEST_FILE } from "../manifest/manifest.js";
import { faultIn, type McpSection } from "../manifest/mcp-section.js";

/** Makes the plugin that mounts a server, which is only a manifest, and gives its folder. */
export async function writeMount(server: McpServer, parent: string): Promise<string> {
  const { name, command, cwd, env, url, headers, secretsFrom } = server;
  const given = Object.entries({ command, cwd, env, url, headers });
  const mcp: McpSection = Object.fromEntries(given.filter(([, value]) => Object.keys(value).length > 0));
  if (!NAME_PATTERN.test(name)) throw invalidRequest(`"${name}" cannot be a plugin's name: use ${NAME_RULE}`);
  if (secretsFrom && !isAbsolute(secretsFrom.file))
    throw invalidRequest(`The path ${secretsFrom.file} is not absolute`);
  const fault = faultIn(mcp);
  if (fault) throw invalidRequest(`The MCP server ${name} cannot be added: ${fault}`);
  const dir = join(parent, name);
  await mkdir(dir);
  await writeFile(join(dir, MANIFEST_FILE), stringify({ name, mcp }, { lineWidth: 0 }));
  return dir;
}
