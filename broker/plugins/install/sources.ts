import { mkdir, writeFile } from "node:fs/promises";
import { basename, isAbsolute, join } from "node:path";
import { stringify } from "yaml";
import type { McpServer } from "#gen/admin";
import { invalidRequest } from "../../base/errors.js";
import { type McpSection, mcpSectionProblem } from "../../base/mounts/mcp-section.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { MANIFEST_FILE } from "../manifest/manifest.js";
import { runStep, type StepDeps, type Task } from "../process/steps.js";

/** Clones a repository into a new folder below `dir`, and returns that folder. */
export async function clone(url: string, dir: string, task: Task, deps: StepDeps): Promise<string> {
  const path = join(dir, basename(url.replace(/\/+$/, "").replace(/^.*:/, ""), ".git").toLowerCase());
  const command = ["git", "clone", "--depth=1", "--", url, path] as const;
  const env = { SSH_AUTH_SOCK: process.env.SSH_AUTH_SOCK, GIT_TERMINAL_PROMPT: "0" };
  await runStep({ label: "git clone", command, dir, env }, task, deps);
  return path;
}

/** Makes the plugin that mounts a server, which is only a manifest, and gives its folder. */
export async function writeMount(server: McpServer, parent: string): Promise<string> {
  const { name, command, cwd, env, url, headers, secretsFrom } = server;
  const given = Object.entries({ command, cwd, env, url, headers });
  const mcp: McpSection = Object.fromEntries(given.filter(([, value]) => Object.keys(value).length > 0));
  if (!NAME_PATTERN.test(name)) throw invalidRequest(`"${name}" cannot be a plugin's name: use ${NAME_RULE}`);
  if (secretsFrom && !isAbsolute(secretsFrom.file))
    throw invalidRequest(`The path ${secretsFrom.file} is not absolute`);
  const problem = mcpSectionProblem(mcp);
  if (problem) throw invalidRequest(`The MCP server ${name} cannot be added: ${problem}`);
  const dir = join(parent, name);
  await mkdir(dir);
  await writeFile(join(dir, MANIFEST_FILE), stringify({ name, mcp }, { lineWidth: 0 }));
  return dir;
}
