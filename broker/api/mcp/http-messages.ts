import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { messageOf } from "#sdk/errors";
import { hasReason } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import { type Lease, SMALL_BYTES } from "../../base/memory-budget.js";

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

/** What each exchange holds of the memory budget. */
const leases = new WeakMap<ServerResponse, Lease>();

/** Counts the response's large messages on the lease. */
export function countAgainst(response: ServerResponse, lease: Lease): void {
  leases.set(response, lease);
}

function counted(response: ServerResponse, text: string): string {
  if (text.length > SMALL_BYTES) leases.get(response)?.add(text.length);
  return text;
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
    .end(counted(response, body));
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
  response.write(counted(response, `event: message\ndata: ${stringifyExact(message)}\n\n`));
}

export function requireAccept({ headers: { accept = "" } }: IncomingMessage, ...types: string[]): void {
  if (accept.includes("*/*") || types.every((type) => accept.includes(type))) return;
  throw new Refusal(406, `The Accept header must list ${types.join(" and ")}`);
}

export async function readJson(
  request: IncomingMessage,
  maxBytes: number,
  lease: Lease,
  parse: (text: string) => Promise<unknown>,
): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    throw new Refusal(415, "The Content-Type must be application/json");
  }
  const body = await readBody(request, maxBytes, lease);
  try {
    return await parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    if (hasReason(error, "PAYLOAD_TOO_LARGE")) throw new Refusal(413, messageOf(error));
    throw new Refusal(400, `The body is not JSON: ${messageOf(error)}`, { code: PARSE_ERROR });
  }
}

/**
 * A body that is not small waits for room in memory. The rest of one that is too large is read and dropped,
 * so that its sender gets to see the refusal.
 */
function readBody(request: IncomingMessage, maxBytes: number, lease: Lease): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => {
      request.removeAllListeners("data").removeAllListeners("end").resume();
      reject(new Refusal(413, `The body is larger than ${maxBytes} bytes (limits.max_payload_bytes)`));
    };
    const announced = Number(request.headers["content-length"] ?? maxBytes);
    if (announced > maxBytes) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    let room: Promise<void> | undefined;
    const untilClosed = (): AbortSignal => {
      const closed = new AbortController();
      request.once("error", () => closed.abort());
      return closed.signal;
    };
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) return refuse();
      chunks.push(chunk);
      if (size <= SMALL_BYTES || size - chunk.length > SMALL_BYTES) return;
      room = lease.reserve(announced, untilClosed);
      if (room) request.pause();
      room?.then(() => request.resume(), reject);
    });
    const finish = (): void => {
      lease.resize(size);
      resolve(Buffer.concat(chunks.splice(0)));
    };
    request.on("end", () => (room ? room.then(finish, reject) : finish()));
    request.on("error", () => reject(new Refusal(400, "The body was cut short")));
  });
}
