import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { Code, messageOf, type TenonError } from "#sdk/errors";
import { hasReason } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import { type Lease, SMALL_BYTES } from "../../base/memory-budget.js";
import { readBody } from "../http/body.js";
import { BAD_TOKEN_MESSAGE, challenge } from "../http/guard.js";

const SERVER_ERROR = -32_000;
const PARSE_ERROR = -32_700;
export const INVALID_REQUEST = -32_600;
/** Proxies close a connection that is silent, some of them after 15 seconds. */
const KEEP_ALIVE_MS = 10_000;
const KEEP_ALIVE = ": \n\n";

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

/** A token that cannot be checked just now is no reason for a client to throw it away. */
export function tokenRefusal(cause: TenonError): Refusal {
  if (cause.code === Code.Unavailable) return new Refusal(503, cause.message);
  return new Refusal(401, BAD_TOKEN_MESSAGE, { headers: challenge({ hadToken: true }) });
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
  const keepAlive = setInterval(() => response.writableEnded || response.write(KEEP_ALIVE), KEEP_ALIVE_MS);
  response.once("close", () => clearInterval(keepAlive));
}

/** An answer that is long in coming goes on a stream, which can be kept alive until then. */
export function streamIfSlow(response: ServerResponse): NodeJS.Timeout {
  return setTimeout(() => {
    if (response.headersSent) return;
    startEvents(response);
    response.write(KEEP_ALIVE);
  }, KEEP_ALIVE_MS);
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
  const untilClosed = (): AbortSignal => {
    const closed = new AbortController();
    request.once("error", () => closed.abort());
    return closed.signal;
  };
  const body = await readBody(request, maxBytes, (bytes) => lease.reserve(bytes, untilClosed)).catch(
    (error) => {
      throw new Refusal(hasReason(error, "PAYLOAD_TOO_LARGE") ? 413 : 400, messageOf(error));
    },
  );
  lease.resize(body.length);
  try {
    return await parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    if (hasReason(error, "PAYLOAD_TOO_LARGE")) throw new Refusal(413, messageOf(error));
    throw new Refusal(400, `The body is not JSON: ${messageOf(error)}`, { code: PARSE_ERROR });
  }
}
