// IBM's ContextForge as a gateway before an MCP server on stdio. The gateway calls only servers on HTTP, so its
// own bridge, mcpgateway.translate, stands between the two.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../support/free-port.js";
import type { Echo } from "./driver.js";
import { LeanClient } from "./mcp-http-client.js";

const REQUIREMENT = "mcp-contextforge-gateway==1.0.7.post20260921";
const VENV = join(import.meta.dirname, "../../../.tools/bench/context-forge");
const PYTHON = join(VENV, "bin/python");
const HOST = "127.0.0.1";
const ADMIN = "admin@example.com";
const START_TIMEOUT_MS = 180_000;

/** All that differs from its defaults, apart from secrets. Auth is on and telemetry is off by default. */
const SETTINGS = {
  // By default it refuses to call a server on this machine.
  SSRF_ALLOW_LOCALHOST: "true",
  // By default it allows 100 calls a minute, and then locks the caller out.
  RATE_LIMITING_ENABLED: "false",
  // By default each call opens a new session with the server, which is slower. The other gateways keep theirs.
  USE_STATEFUL_SESSIONS: "true",
};

/** Installs the pinned version. Where it is there already, pip finds that out without a request. */
export function installContextForge(): void {
  execFileSync("python3", ["-m", "venv", VENV], { stdio: "inherit" });
  const args = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", REQUIREMENT];
  execFileSync(PYTHON, args, { stdio: "inherit" });
}

/** Puts the gateway before the echo server, until this process ends. */
export async function startContextForge(server: { command: string; args: string[] }): Promise<Echo> {
  const folder = mkdtempSync(join(tmpdir(), "context-forge-"));
  // Nothing else is inherited, since it would take any variable for a setting, and a proxy for its route.
  const env = { PATH: process.env.PATH, HOME: folder, ...SETTINGS, ...newSecrets() };
  const place = { cwd: folder, env: { ...env, DATABASE_URL: `sqlite:///${join(folder, "gateway.db")}` } };

  const command = [server.command, ...server.args].map(quote).join(" ");
  const bridgeArgs = ["-m", "mcpgateway.translate", "--stdio", command, "--expose-streamable-http"];
  const starting = Promise.all([
    // The echo server's loader is found from this process's folder.
    serve(bridgeArgs, "/healthz", join(folder, "bridge.log"), { ...place, cwd: process.cwd() }),
    serve(["-m", "mcpgateway.cli"], "/health", join(folder, "gateway.log"), place),
  ]);
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  const [bridge, gateway] = await starting;

  const tokenArgs = [
    "-m",
    "mcpgateway.utils.create_jwt_token",
    "--username",
    ADMIN,
    "--admin",
    "--exp",
    "1440",
  ];
  const token = execFileSync(PYTHON, tokenArgs, { ...place, encoding: "utf8", stdio: "pipe" }).trim();
  const headers = { authorization: `Bearer ${token}` };
  const tool = await register(gateway, `${bridge}/mcp`, headers);
  const call = await new LeanClient(`${gateway}/mcp/`, headers).inSession();
  return (input) => call(tool, input);
}

/** It does not start without a key for tokens, and its default passwords are public. */
function newSecrets(): Record<string, string> {
  const names = [
    "JWT_SECRET_KEY",
    "AUTH_ENCRYPTION_SECRET",
    "PLATFORM_ADMIN_PASSWORD",
    "DEFAULT_USER_PASSWORD",
  ];
  return Object.fromEntries(names.map((name) => [name, `Aa1!${randomBytes(32).toString("base64url")}`]));
}

/** The bridge splits its command as a shell does. */
function quote(word: string): string {
  return `'${word.replaceAll("'", `'"'"'`)}'`;
}

/** Runs a Python server on loopback until this process ends. Gives its URL once it is healthy. */
async function serve(
  args: string[],
  healthPath: string,
  logFile: string,
  place: { cwd: string; env: NodeJS.ProcessEnv },
): Promise<string> {
  const log = openSync(logFile, "w");
  const port = await freePort();
  const child = spawn(PYTHON, [...args, "--host", HOST, "--port", String(port)], {
    ...place,
    stdio: ["ignore", log, log],
  });
  // A gentler signal would have it wait for its open sessions. The echo server ends with its input.
  process.prependOnceListener("exit", () => child.kill("SIGKILL"));
  const url = `http://${HOST}:${port}`;
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await fetch(url + healthPath).catch(() => {}))?.ok) {
    if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline)
      throw new Error(`${args[1]} did not start:\n${readFileSync(logFile, "utf8").slice(-2000)}`);
    await sleep(200);
  }
  return url;
}

/** Tells the gateway of the server, and gives the name under which it offers the server's one tool. */
async function register(gateway: string, url: string, headers: Record<string, string>): Promise<string> {
  async function ask(path: string, init: RequestInit = {}): Promise<unknown> {
    const response = await fetch(gateway + path, {
      ...init,
      headers: { ...headers, "content-type": "application/json" },
    });
    if (!response.ok) throw new Error(`ContextForge refused ${path}: ${await response.text()}`);
    return response.json();
  }

  const body = JSON.stringify({ name: "echo", url, transport: "STREAMABLEHTTP" });
  await ask("/gateways", { method: "POST", body });
  const [tool] = (await ask("/tools")) as { name: string }[];
  if (!tool) throw new Error("ContextForge found no tool in the echo server");
  return tool.name;
}
