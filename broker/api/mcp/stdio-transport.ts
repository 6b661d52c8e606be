import type { Readable, Writable } from "node:stream";
import {
  type JSONRPCMessage,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { messageOf } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { parseExact } from "../../base/json/exact.js";
import { isObject, valueAt } from "../../base/json/values.js";
import { deferred } from "../../base/waiting.js";
import { StdioFlow } from "./stdio-flow.js";

const MIB = 1024 * 1024;
/** A call up to this long gets the daemon's own refusal, which carries the request's id. */
const ALWAYS_READ_LENGTH = 64 * MIB;
/** Room for what surrounds a call's input, and for its spaces and escapes. */
const ENVELOPE_LENGTH = 44 * MIB;

/**
 * One message to a line. The SDK's own transport rounds large numbers, says nothing to a line that is
 * not JSON, and ends the connection at a message of 10 MB.
 */
export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #flow: StdioFlow;
  readonly #maxPayloadBytes: () => number;
  #maxLineLength = ALWAYS_READ_LENGTH;
  readonly #closed = deferred<void>();
  /** Undefined while the rest of an overlong line is passed over. */
  #line: string | undefined = "";

  /** `maxPayloadBytes` is asked only about a very long line. */
  constructor(input: Readable, output: Writable, maxPayloadBytes: () => number) {
    this.#input = input;
    this.#output = output;
    this.#flow = new StdioFlow(input, output, (message) => this.onmessage?.(message));
    this.#maxPayloadBytes = maxPayloadBytes;
  }

  /** Settles when the input has ended and all output is written. */
  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  async start(): Promise<void> {
    const end = (): void => {
      this.#flow.clear();
      this.onclose?.();
      this.#output.write("", () => this.#closed.resolve());
    };
    this.#input.setEncoding("utf8").on("data", (chunk: string) => this.#read(chunk));
    this.#input.once("end", end).once("error", end);
  }

  send(message: JSONRPCMessage): Promise<void> {
    return this.#flow.send(message);
  }

  async close(): Promise<void> {
    this.#flow.clear();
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
      if (this.#line.length <= this.#maxLineLength) continue;
      this.#maxLineLength = Math.max(ALWAYS_READ_LENGTH, this.#maxPayloadBytes() + ENVELOPE_LENGTH);
      if (this.#line.length <= this.#maxLineLength) continue;
      this.#line = undefined;
      const limit = `${Math.floor(this.#maxLineLength / MIB)} MiB, which grows with limits.max_payload_bytes`;
      this.#refuse(ProtocolErrorCode.InvalidRequest, `A message may take at most ${limit}`);
    }
  }

  #receive(line: string): void {
    let value: unknown;
    let message: JSONRPCMessage;
    try {
      value = parseJson(line);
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
    this.#flow.receive(message, line.length);
  }

  #refuse(code: number, message: string, id?: unknown): void {
    const hasId = typeof id === "string" || typeof id === "number";
    void this.send({ jsonrpc: "2.0", ...(hasId && { id }), error: { code, message } });
  }
}
