// Brings a plugin's code onto the disk from wherever it is, without running any of it.
import { createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { basename, isAbsolute, join, resolve } from "node:path";
import { unescape as unescapePercents } from "node:querystring";
import { pipeline } from "node:stream/promises";
import { stringify } from "yaml";
import type { McpServer } from "#gen/admin";
import { messageOf, TenonError } from "#sdk/errors";
import { amended, brokerError, invalidRequest } from "../../base/errors.js";
import { isHttpUrl, type McpSection, mcpSectionProblem } from "../../base/mounts/mcp-section.js";
import { NAME_PATTERN, NAME_RULE } from "../../base/names.js";
import { MANIFEST_FILE } from "../manifest/manifest.js";
import { runStep, type StepDeps, type Task } from "../process/steps.js";
import { downloadFromNpm } from "./npm.js";
import { ARCHIVE_SUFFIX, describeOrigin, type Origin } from "./origin.js";
import type { PypiDeps } from "./pypi.js";
import { readProjectFile } from "./versions.js";

export interface Fetched {
  /** The plugin's folder, or its single file. */
  readonly path: string;
  /** The commit, or the registry's version, that the origin led to. */
  readonly resolved?: string | undefined;
  /** The version, where a registry knows it and the files may not. */
  readonly version?: string;
}

const COMMIT = /^[0-9a-f]{7,64}$/i;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/** Whether the code lies on this machine as it will run, so that there is nothing to fetch. */
export function isLocal({ case: kind, value }: Origin): boolean {
  return (
    kind === "path" && !(ARCHIVE_SUFFIX.test(value) && statSync(value, { throwIfNoEntry: false })?.isFile())
  );
}

/** Puts the code below the empty folder `dir`, unless it is local. */
export async function fetchCode(origin: Origin, dir: string, task: Task, deps: PypiDeps): Promise<Fetched> {
  const { value } = origin;
  if (origin.case === "path" && !isAbsolute(value)) throw invalidRequest(`The path ${value} is not absolute`);
  if (isLocal(origin)) return { path: resolve(value) };
  // The libraries for archives are loaded when they are needed, which keeps them out of the daemon's start.
  const unpacked = async (archive: string): Promise<string> => {
    const { unpack } = await import("./unpack.js");
    const maxBytes = deps.limits.maxPackageBytes;
    return unpack(archive, dir, { label: describeOrigin(origin), maxBytes, signal: task.signal });
  };
  switch (origin.case) {
    case "path":
      return { path: await unpacked(value) };
    case "archiveUrl":
      return { path: await unpacked(await download(origin, dir, task, deps)) };
    case "gitUrl":
      return clone(value, dir, task, deps);
    case "npm": {
      const path = await unpacked(await downloadFromNpm(value, dir, task, deps));
      const { version } = readProjectFile(join(path, "package.json"));
      return typeof version === "string" ? { path, version, resolved: version } : { path };
    }
    case "pypi": {
      const { fetchFromPypi } = await import("./pypi.js");
      const { path, version } = await fetchFromPypi(value, dir, task, deps);
      return { path, version, resolved: version };
    }
  }
}

async function clone(text: string, dir: string, task: Task, deps: StepDeps): Promise<Fetched> {
  const { url, ref } = parseGitUrl(text);
  const path = join(dir, basename(url.replace(/\/+$/, "").replace(/^.*:/, ""), ".git").toLowerCase());
  const env = { SSH_AUTH_SOCK: process.env.SSH_AUTH_SOCK, GIT_TERMINAL_PROMPT: "0" };
  const git = (args: string[], cwd: string, { progress } = task): Promise<void> => {
    const command = ["git", "-c", "advice.detachedHead=false", ...args] as const;
    const step = { label: `git ${args[0]}`, command, dir: cwd, env };
    const masked = { ...task, progress: (line: string) => progress(hideCredentials(line)) };
    return runStep(step, masked, deps).catch((error: unknown) => {
      throw error instanceof TenonError ? amended(error, { message: hideCredentials(error.message) }) : error;
    });
  };
  if (COMMIT.test(ref)) {
    // A server need not hand out a commit by its hash, so that takes the whole history.
    await git(["clone", "--", url, path], dir);
    await git(["checkout", "--quiet", ref, "--"], path);
  } else await git(["clone", "--depth=1", ...(ref ? [`--branch=${ref}`] : []), "--", url, path], dir);
  const lines: string[] = [];
  await git(["rev-parse", "HEAD"], path, { ...task, progress: (line) => void lines.push(line) });
  await rm(join(path, ".git"), { recursive: true, force: true });
  return { path, resolved: lines.find((line) => COMMIT.test(line)) };
}

/** Git quotes the URL in its messages, with its user's name, which may be a token, and its query. */
function hideCredentials(text: string): string {
  return text.replace(/(:\/\/)[^/\s]*@/g, "$1").replace(/\?[^\s']+/g, "");
}

function parseGitUrl(text: string): { url: string; ref: string } {
  const whole = text.replace(/^git\+(?=\w+:\/\/|[\w.-]+@)/, "");
  // A "#" may also be part of a password, or of the name of a folder on this machine.
  const [, url, ref] = /^(.*\/.*|[^/]*)#([^#:]*)$/s.exec(whole) ?? [];
  const isInPassword = /^\w+:\/\/[^/]*#[^/]*@/.test(whole) && whole.indexOf("#") === whole.lastIndexOf("#");
  if (!url || isInPassword || existsSync(whole.replace(/^file:\/\//, ""))) return { url: whole, ref: "" };
  return { url, ref: ref ?? "" };
}

/** Returns the path of the downloaded file. */
async function download(origin: Origin, dir: string, task: Task, { limits }: StepDeps): Promise<string> {
  const label = describeOrigin(origin);
  if (!isHttpUrl(origin.value) || !URL.canParse(origin.value))
    throw invalidRequest(`${label} is not an http or https URL`);
  const [{ Agent, EnvHttpProxyAgent, fetch }, { atMost }] = await Promise.all([
    import("undici"),
    import("./unpack.js"),
  ]);
  const url = new URL(origin.value);
  const login = Buffer.from(unescapePercents(`${url.username}:${url.password}`)).toString("base64");
  const headers: Record<string, string> =
    url.username || url.password ? { authorization: `Basic ${login}` } : {};
  url.username = "";
  url.password = "";
  const dispatcher = PROXY_VARIABLES.some((name) => process.env[name])
    ? new EnvHttpProxyAgent()
    : new Agent();
  const timeout = AbortSignal.timeout(limits.buildTimeoutMs);
  const signal = AbortSignal.any([task.signal, timeout]);
  const file = join(dir, "download.tgz");
  task.progress(`Downloading ${label}`);
  try {
    const { ok, status, body } = await fetch(url, { headers, dispatcher, signal });
    if (!ok || !body) throw new Error(`the server answered with status ${status}`);
    await pipeline(body, atMost(limits.maxPackageBytes, label), createWriteStream(file), { signal });
    return file;
  } catch (error) {
    task.signal.throwIfAborted();
    if (error instanceof TenonError) throw error;
    const why = timeout.aborted
      ? `it did not end within ${limits.buildTimeoutMs} ms (limits.build_timeout)`
      : messageOf(Object(error).cause ?? error);
    throw brokerError("DOWNLOAD_FAILED", `${label} cannot be downloaded: ${why}`);
  } finally {
    await dispatcher.destroy();
  }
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
