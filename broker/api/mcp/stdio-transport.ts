import type { Readable, Writable } from "node:stream";
import {
  type JSONRPCMessage,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { messageOf } from "#sdk/errors";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, valueAt } from "../../base/json/values.js";
import { deferred } from "../../base/waiting.js";

/** Above the largest payload that a daemon can be set to take. */
const MAX_LINE_LENGTH = 300 * 1024 * 1024;

/**
 * One message to a line. The SDK's own transport rounds large numbers, says nothing to a line that is
 * not JSON, and ends the connection at a message of 10 MB.
 */
export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #closed = deferred<void>();
  /** Undefined while the rest of an overlong line is passed over. */
  #line: string | undefined = "";

  constructor(input: Readable, output: Writable) {
    this.#input = input;
    this.#output = output;
  }

  /** Settles when the input has ended and all output is written. */
  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  async start(): Promise<void> {
    const end = (): void => {
      this.onclose?.();
      this.#output.write("", () => this.#closed.resolve());
    };
    this.#input.setEncoding("utf8").on("data", (chunk: string) => this.#read(chunk));
    this.#input.once("end", end).once("error", end);
  }

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((sent) => this.#output.write(`${stringifyExact(message)}\n`, () => sent()));
  }

  async close(): Promise<void> {
    this.#input.destroy();
    this.#closed.resolve();
  }

  #read(chunk: string): void {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        // Trimming takes a byte order mark too.
        const line = this.#line?.trim();
        this.#line = "";
        if (line) this.#receive(line);
      }
      if (this.#line === undefined) continue;
      this.#line += piece;
      if (this.#line.length <= MAX_LINE_LENGTH) continue;
      this.#line = undefined;
      this.#refuse(ProtocolErrorCode.InvalidRequest, "A message may take at most 300 MiB");
    }
  }

  #receive(line: string): void {
    let value: unknown;
    let message: JSONRPCMessage;
    try {
      value = JSON.parse(line);
      const params = valueAt(value, ["params"]);
      if (isObject(params) && isObject(params.arguments)) {
        params.arguments = valueAt(parseExact(line), ["params", "arguments"]);
      }
      message = parseJSONRPCMessage(value);
    } catch (error) {
      if (value === undefined) this.#refuse(ProtocolErrorCode.ParseError, `Not JSON: ${messageOf(error)}`);
      else this.#refuse(ProtocolErrorCode.InvalidRequest, "Not a JSON-RPC message", valueAt(value, ["id"]));
      return;
    }
    this.onmessage?.(message);
  }

  #refuse(code: number, message: string, id?: unknown): void {
    const hasId = typeof id === "string" || typeof id === "number";
    void this.send({ jsonrpc: "2.0", ...(hasId && { id }), error: { code, message } });
  }
}
