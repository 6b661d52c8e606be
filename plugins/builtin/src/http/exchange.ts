import { Code, TenonError } from "tenon-sdk";
import { type Dispatcher, fetch, Headers, type Response } from "undici";
import { guardedAgent } from "./guarded-agent.js";

interface Outgoing {
  readonly url: string;
  readonly method: string;
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly body: string | undefined;
}

export interface Incoming {
  /** After any redirects. */
  readonly url: string;
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
}

interface Policy {
  allowed(): readonly string[];
  readonly maxBytes: number;
  readonly signal: AbortSignal;
}

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const SET_BY_CLIENT = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"];
/** Any other header may hold a credential, as X-Api-Key does. */
const SAFE_FOR_ANY_ORIGIN = ["accept", "accept-language", "content-type", "range", "user-agent"];

/** Sends a request, follows its redirects, and reads the response. */
export async function exchange(request: Outgoing, { allowed, maxBytes, signal }: Policy): Promise<Incoming> {
  let { method, body } = request;
  let url = webUrl(request.url);
  let headers = toHeaders(request.headers);
  const agent = guardedAgent(allowed);
  let status = 0;
  const dispatcher = agent.compose(reportingStatus((received) => (status = received)));
  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { method, headers, body, redirect: "manual", dispatcher, signal });
      const location = REDIRECTS.includes(status) && response.headers.get("location");
      if (!location) return { ...(await read(response, maxBytes)), status };
      await response.body?.cancel();

      const next = webUrl(escapeBytes(location), url);
      if (next.origin !== url.origin) {
        headers = new Headers([...headers].filter(([name]) => SAFE_FOR_ANY_ORIGIN.includes(name)));
      }
      if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
        method = "GET";
        body = undefined;
        headers.delete("content-type");
      }
      url = next;
    }
    throw new TenonError(Code.ResourceExhausted, `There were more than ${MAX_REDIRECTS} redirects`);
  } catch (error) {
    throw explain(error, url);
  } finally {
    await agent.destroy();
  }
}

/** fetch turns status 407 into an error with no message, so it is shown another, and the true one is reported. */
function reportingStatus(report: (status: number) => void): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const { onHeaders } = handler;
    handler.onHeaders = (status, ...rest) => {
      report(status);
      return onHeaders?.call(handler, status === 407 ? 400 : status, ...rest) ?? true;
    };
    return dispatch(options, handler);
  };
}

/** A header's value has a character for each byte. The bytes are sent back as they came, as curl does. */
function escapeBytes(location: string): string {
  return location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function webUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  const [code, subject] = base
    ? [Code.FailedPrecondition, `A redirect from ${base.origin}`]
    : [Code.InvalidArgument, "The url"];
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new TenonError(code, `${subject} is not an http:// or https:// URL`);
  }
  if (url.username || url.password)
    throw new TenonError(code, `${subject} holds credentials, which belong in auth`);
  return url;
}

/** Of two with one name, the later is used. */
function toHeaders(given: Outgoing["headers"]): Headers {
  const headers = new Headers();
  for (const [name, value] of given) {
    const refuse = (why: string): TenonError =>
      new TenonError(Code.InvalidArgument, `The header ${JSON.stringify(name)} ${why}`);
    if (SET_BY_CLIENT.includes(name.toLowerCase())) throw refuse("cannot be set");
    try {
      headers.set(name, value);
    } catch {
      // The library's message would quote the value, which may be a secret.
      throw refuse("has a character that HTTP does not allow there, such as a line break");
    }
  }
  return headers;
}

async function read({ url, headers, body }: Response, maxBytes: number): Promise<Omit<Incoming, "status">> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      const limit = `${maxBytes} bytes (plugins.builtin.config.http_max_response_bytes)`;
      throw new TenonError(Code.ResourceExhausted, `The response is larger than ${limit}`);
    }
    chunks.push(chunk);
  }
  // `get` joins the Set-Cookie headers, which are listed one by one.
  const joined = Array.from(headers.keys(), (name) => [name, headers.get(name)]);
  return { url, headers: Object.fromEntries(joined), body: Buffer.concat(chunks) };
}

/** fetch says only "fetch failed", and keeps the reason in `cause`. */
function explain(error: unknown, { origin }: URL): TenonError {
  let cause = error;
  if (cause instanceof TypeError) cause = cause.cause ?? cause;
  if (cause instanceof AggregateError) cause = cause.errors[0];
  if (cause instanceof TenonError) return cause;
  return new TenonError(
    Code.Unavailable,
    `The request to ${origin} failed: ${TenonError.from(cause).message}`,
  );
}
