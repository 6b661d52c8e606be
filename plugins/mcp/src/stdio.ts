import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type JSONRPCMessage, parseJSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { linesOf, withoutEnvelopeNulls } from "./envelopes.js";
import type { LocalTarget } from "./target.js";

const EXIT_WAIT_MS = 2000;

/** Runs a server. The library's own transport would drop a message for a null in its envelope. */
export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];
  /** The library knows a transport on stdio by this and `pid`. The server writes to the plugin's log. */
  readonly stderr = null;
  readonly #target: LocalTarget;
  #child: ChildProcessByStdio<Writable, Readable, null> | undefined;
  #closed: Promise<void> | undefined;

  /** Its `env` is the server's whole environment. */
  constructor(target: LocalTarget) {
    this.#target = target;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const {
      command: [program, ...args],
      cwd,
      env,
    } = this.#target;
    const child = spawn(program, args, { cwd, env, stdio: ["pipe", "pipe", "inherit"] });
    await once(child, "spawn");
    this.#child = child;
    child.stdin.on("error", (error) => this.onerror?.(error));
    const exited = once(child, "exit");
    const read = this.#read(child.stdout).catch((error: Error) => {
      this.onerror?.(error);
      child.kill();
    });
    this.#closed = Promise.allSettled([exited, read]).then(() => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#child) throw new Error("Not connected");
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    if (!child) return;
    child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await Promise.race([this.#closed, sleep(EXIT_WAIT_MS, undefined, { ref: false })]);
      child.kill(signal);
    }
  }

  async #read(stdout: Readable): Promise<void> {
    for await (const line of linesOf(stdout)) {
      // Servers print banners too.
      if (!line.trimStart().startsWith("{")) continue;
      try {
        this.onmessage?.(parseJSONRPCMessage(JSON.parse(withoutEnvelopeNulls(line))));
      } catch {
        this.onerror?.(new Error(`The server wrote a line that is no message: ${line.slice(0, 200).trim()}`));
      }
    }
  }
}
