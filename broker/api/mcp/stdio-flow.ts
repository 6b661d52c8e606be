import type { Readable, Writable } from "node:stream";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { stringifyExact } from "../../base/json/exact.js";

/** The requests whose answers may be large. Any other, such as a ping, never waits. */
const LARGE_ANSWERS = new Set([
  "tools/call",
  "tools/list",
  "resources/list",
  "resources/read",
  "prompts/get",
]);
const MAX_UNDER_WAY = 32;
/** Reading goes on this far past the requests under way, so that a cancellation or a ping is still seen. */
const MAX_BACKLOG = 1024;
const MAX_WAITING_LENGTH = 16 * 1024 * 1024;

interface Waiting {
  readonly id: RequestId;
  readonly message: JSONRPCMessage;
  readonly length: number;
}

/** Backpressure on stdio: while the client leaves output unread, no request starts, and in the end none is read. */
export class StdioFlow {
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #deliver: (message: JSONRPCMessage) => void;
  readonly #underWay: RequestId[] = [];
  #waiting: Waiting[] = [];
  #waitingLength = 0;
  #unwritten = 0;
  readonly #unwrittenNotices = new Set<string>();

  constructor(input: Readable, output: Writable, deliver: (message: JSONRPCMessage) => void) {
    this.#input = input;
    this.#output = output;
    this.#deliver = deliver;
    output.on("drain", () => this.#advance());
  }

  /** Delivers a message from the client, at once or when there is room. `length` is that of its line. */
  receive(message: JSONRPCMessage, length: number): void {
    if ("method" in message && "id" in message && LARGE_ANSWERS.has(message.method)) {
      this.#waiting.push({ id: message.id, message, length });
      this.#waitingLength += length;
    } else {
      this.#deliver(message);
      if ("method" in message && message.method === "notifications/cancelled")
        this.#cancel(message.params?.requestId);
    }
    this.#advance();
  }

  /** Settles once the message is written. While output is unread, progress and repeated notices are dropped. */
  async send(message: JSONRPCMessage): Promise<void> {
    const line = `${stringifyExact(message)}\n`;
    if (!("method" in message)) this.#end(message.id);
    else if (this.#output.writableNeedDrain) {
      if (message.method === "notifications/progress" || this.#unwrittenNotices.has(line)) return;
      this.#unwrittenNotices.add(line);
    }
    this.#unwritten++;
    const written = new Promise((resolve) => this.#output.write(line, resolve));
    this.#advance();
    await written;
    this.#unwritten--;
    if ("method" in message) this.#unwrittenNotices.delete(line);
    this.#advance();
  }

  /** Drops the requests that have not started. */
  clear(): void {
    this.#waiting = [];
    this.#waitingLength = 0;
  }

  /** A cancelled request gets no answer, so its place is free at once. */
  #cancel(id: unknown): void {
    this.#end(id);
    this.#waiting = this.#waiting.filter((request) => request.id !== id);
    this.#waitingLength = this.#waiting.reduce((sum, { length }) => sum + length, 0);
  }

  #end(id: unknown): void {
    const index = this.#underWay.indexOf(id as RequestId);
    if (index >= 0) this.#underWay.splice(index, 1);
  }

  #advance(): void {
    while (this.#underWay.length < MAX_UNDER_WAY && !this.#output.writableNeedDrain) {
      const next = this.#waiting.shift();
      if (!next) break;
      this.#waitingLength -= next.length;
      this.#underWay.push(next.id);
      this.#deliver(next.message);
    }
    const backlog = this.#waiting.length + this.#unwritten;
    if (backlog >= MAX_BACKLOG || this.#waitingLength >= MAX_WAITING_LENGTH) this.#input.pause();
    else this.#input.resume();
  }
}
