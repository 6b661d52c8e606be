import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { ROOT, TENON } from "../../support/broker.js";
import { linesOf } from "../../support/lines.js";

// The official clients behind one interface. A target is `{command, args, env}` or `{url, headers}`.

const INFO = { name: "test", version: "1.0.0" };
export const NEW_REVISION = "2026-07-28";
export const OLD_REVISION = "2025-11-25";

export function stdioTarget(broker, ...flags: string[]) {
  return { command: process.execPath, args: [TENON, "mcp", ...flags], env: broker.env };
}

function transportTo(target, Stdio, Http) {
  if (!target.url) return new Stdio(target);
  return new Http(new URL(target.url), { requestInit: { headers: target.headers } });
}

export async function typescript1(target, onChange = () => {}) {
  const client = new Client1(INFO);
  client.setNotificationHandler(ToolListChangedNotificationSchema, onChange);
  await client.connect(transportTo(target, Stdio1, Http1));
  return {
    revision: OLD_REVISION,
    list: () => client.listTools(),
    call: (name, input = {}, options = {}) => client.callTool({ name, arguments: input }, undefined, options),
    read: (uri) => client.readResource({ uri }),
    close: () => client.close(),
  };
}

export async function typescript2(target, onChange, revision) {
  const isNew = revision === NEW_REVISION;
  const client = new Client(INFO, { versionNegotiation: { mode: isNew ? "auto" : "legacy" } });
  client.setNotificationHandler("notifications/tools/list_changed", onChange);
  await client.connect(transportTo(target, StdioClientTransport, StreamableHTTPClientTransport));
  if (isNew) await client.listen({ toolsListChanged: true });
  return {
    revision: client.getNegotiatedProtocolVersion(),
    list: () => client.listTools(),
    call: (name, input = {}, options = {}) => client.callTool({ name, arguments: input }, options),
    read: (uri) => client.readResource({ uri }),
    close: () => client.close(),
  };
}

export async function python(target, onChange, revision) {
  const script = join(import.meta.dirname, "python_client.py");
  const mode = revision === NEW_REVISION ? "auto" : "legacy";
  const child = spawn(await preparePython(), [script, JSON.stringify(target), mode], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  const open = new Map();
  linesOf(child.stdout).on("data", (line) => {
    const { id, changed, progress, error, result } = JSON.parse(line);
    if (changed) onChange();
    else if (progress) open.get(id).onprogress?.(progress);
    else if (error) open.get(id).reject(Object.assign(new Error(error.message), error));
    else open.get(id).resolve(result);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const ask = (request, { signal, onprogress } = {}) =>
    new Promise((resolve, reject) => {
      const id = open.size;
      open.set(id, { resolve, reject, onprogress });
      ended.then(() => reject(new Error("The Python client exited")));
      signal?.addEventListener("abort", () => {
        send({ id, method: "cancel" });
        reject(signal.reason);
      });
      if (request) send({ id, ...request });
    });
  return {
    revision: await ask(undefined),
    list: () => ask({ method: "list" }),
    call: (name, input = {}, options = {}) => ask({ method: "call", name, input }, options),
    read: (uri) => ask({ method: "read", uri }),
    async close() {
      child.stdin.end();
      await ended;
    },
  };
}

/** Installs the client once for all runs, and gives its interpreter. */
async function preparePython() {
  const venv = join(ROOT, ".tools/mcp-client");
  const interpreter = join(venv, "bin/python");
  const wanted = join(import.meta.dirname, "requirements.txt");
  const installed = join(venv, "installed.txt");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(wanted))) return interpreter;
  await promisify(execFile)("python3", ["-m", "venv", "--clear", venv]);
  await promisify(execFile)(interpreter, ["-m", "pip", "install", "--quiet", "--requirement", wanted]);
  copyFileSync(wanted, installed);
  return interpreter;
}
