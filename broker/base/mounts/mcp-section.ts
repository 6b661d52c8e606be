import { join, resolve } from "node:path";
import { COMMAND_SCHEMA } from "../command-line.js";
import { PACKAGE_ROOT } from "../version.js";

/** A manifest's `mcp` section: the server to mount. */
export interface McpSection {
  command?: readonly string[];
  cwd?: string;
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
}

const TEXTS = { type: "object", additionalProperties: { type: "string" } };

export const MCP_SCHEMA = {
  type: "object",
  additionalProperties: false,
  properties: {
    command: COMMAND_SCHEMA,
    cwd: { type: "string", minLength: 1 },
    env: TEXTS,
    url: { type: "string" },
    headers: TEXTS,
  },
};

/** The plugin that every mounted server runs under. */
export const ADAPTER = join(PACKAGE_ROOT, "plugins/mcp/dist/index.js");

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text);
}

/** Stands for a secret, which the adapter fills in. */
export function placeholder(key: string): string {
  return `\${secret:${key}}`;
}

/** Checks the rules that the schema cannot express. */
export function mcpSectionProblem({ command, cwd, env, url, headers }: McpSection): string | undefined {
  if ((command === undefined) === (url === undefined)) return 'give exactly one of "command" and "url"';
  if (url === undefined) return headers && '"headers" go with "url"; a command takes "env"';
  if (cwd ?? env) return '"cwd" and "env" go with "command"; a URL takes "headers"';
  const isValid = url.includes("${secret:") || (isHttpUrl(url) && URL.canParse(url));
  return isValid ? undefined : '"url" must be a URL that begins with http:// or https://';
}

/** Tells the adapter what to mount. */
export function adapterEnvironment(name: string, dir: string, section: McpSection): Record<string, string> {
  const target = section.command ? { ...section, cwd: resolve(dir, section.cwd ?? ".") } : section;
  return { TENON_MOUNT: JSON.stringify({ name, target }) };
}

/** The section that a manifest's environment tells the adapter of, if it is a mount's. */
export function mountIn({ TENON_MOUNT }: Readonly<Record<string, string>>): McpSection | undefined {
  return TENON_MOUNT === undefined ? undefined : JSON.parse(TENON_MOUNT).target;
}

/** The kept secret in which a mount's OAuth tokens are. */
export const LOGIN_SECRET = "oauth.login";
