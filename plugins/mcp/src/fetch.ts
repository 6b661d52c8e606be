import type { FetchLike } from "@modelcontextprotocol/client";
import { Code, type PluginContext, TenonError } from "tenon-sdk";
import { mountsOf } from "./broker.js";
import { mended } from "./envelopes.js";
import type { RemoteTarget } from "./target.js";

/** Not even `Retry-After: 0` makes for a busy loop. */
const MIN_PAUSE_MS = 250;

/** The fetch for one remote server. It brings the login's token, and tells of each `Retry-After`. */
export async function fetchFor(
  target: RemoteTarget,
  context: PluginContext,
  onPause: (pauseMs: number) => void,
): Promise<FetchLike> {
  const undici = await import("undici");
  // Node's own fetch gives up on an answer after five silent minutes.
  const dispatcher = new undici.Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const send = async (url: string | URL, init: RequestInit | undefined, token: string): Promise<Response> => {
    const headers = Object.fromEntries(new Headers(init?.headers));
    if (token) headers.authorization = `Bearer ${token}`;
    const response = await undici.fetch(url, { ...(init as object), headers, dispatcher });
    const pauseMs = response.status === 429 ? pauseIn(response.headers.get("retry-after")) : Number.NaN;
    if (!Number.isNaN(pauseMs)) onPause(Math.max(pauseMs, MIN_PAUSE_MS));
    return mended(response as unknown as Response);
  };
  if (new Headers(target.headers).has("authorization")) return (url, init) => send(url, init, "");

  const mounts = mountsOf(context);
  let mayHaveLogin = true;
  return async (url, init) => {
    const token = mayHaveLogin ? await mounts.accessToken(target.url) : "";
    mayHaveLogin = token !== "";
    const first = await send(url, init, token);
    if (first.status !== 401) return first;
    await first.body?.cancel();
    mayHaveLogin = true;
    const second = await send(url, init, await mounts.accessToken(target.url, token));
    if (second.status !== 401) return second;
    await second.body?.cancel();
    const message = `The server refuses the login's tokens. Run "tenon plugin login ${context.pluginName}"`;
    throw new TenonError(Code.FailedPrecondition, message);
  };
}

/** The header has either seconds or a date. */
function pauseIn(retryAfter: string | null): number {
  if (retryAfter === null) return Number.NaN;
  return /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
}
