import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { messageOf } from "#sdk/errors";
import { parseExact, stringifyExact } from "../../base/json/exact.js";

const SERVER_ERROR = -32_000;
const PARSE_ERROR = -32_700;
export const INVALID_REQUEST = -32_600;
/** Proxies close a stream that has been silent for a minute or so. */
const KEEP_ALIVE_MS = 15_000;

/** Turns a request away with an HTTP status and a JSON-RPC error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly more: { code?: number; headers?: OutgoingHttpHeaders } = {},
  ) {
    super(message);
  }

  sendTo(response: ServerResponse): void {
    const { code = SERVER_ERROR, headers } = this.more;
    const body = { jsonrpc: "2.0", id: null, error: { code, message: this.message } };
    sendJson(response, this.status, body, headers);
  }
}

export function sendJson(
  response: ServerResponse,
  status: number,
  value: unknown,
  headers?: OutgoingHttpHeaders,
): void {
  const body = stringifyExact(value);
  response
    .writeHead(status, {
      ...headers,
      "content-type": "application/json",
      "content-length": Buffer.byteLength(body),
    })
    .end(body);
}

export function startEvents(response: ServerResponse): void {
  response.writeHead(200, {
    "content-type": "text/event-stream",
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
  });
  const keepAlive = setInterval(() => response.writableEnded || response.write(": \n\n"), KEEP_ALIVE_MS);
  response.once("close", () => clearInterval(keepAlive));
}

export function sendEvent(response: ServerResponse, message: unknown): void {
  response.write(`event: message\ndata: ${stringifyExact(message)}\n\n`);
}

export function requireAccept({ headers: { accept = "" } }: IncomingMessage, ...types: string[]): void {
  if (accept.includes("*/*") || types.every((type) => accept.includes(type))) return;
  throw new Refusal(406, `The Accept header must list ${types.join(" and ")}`);
}

export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    throw new Refusal(415, "The Content-Type must be application/json");
  }
  const body = await readBody(request, maxBytes);
  try {
    return parseExact(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    throw new Refusal(400, `The body is not JSON: ${messageOf(error)}`, { code: PARSE_ERROR });
  }
}

/** The rest of a body that is too large is read and dropped, so that its sender gets to see the refusal. */
function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => {
      request.removeAllListeners("data").removeAllListeners("end").resume();
      reject(new Refusal(413, `The body is larger than ${maxBytes} bytes (limits.max_payload_bytes)`));
    };
    if (Number(request.headers["content-length"]) > maxBytes) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) refuse();
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(new Refusal(400, "The body was cut short")));
  });
}
