// Mends a message's JSON-RPC envelope, which the client library checks before anything else sees it.
import { isObject } from "./transport.js";

/** Well above the broker's limit on a payload, so that a large result costs its call and not the server. */
const MAX_LINE_LENGTH = 256 * 2 ** 20;
const MAY_HAVE_NULL = /"(_meta|error|result|params)"\s*:\s*null/;

export function withoutEnvelopeNulls(json: string): string {
  if (!MAY_HAVE_NULL.test(json)) return json;
  try {
    const message = JSON.parse(json);
    if (message.result === null && !message.error) message.result = {};
    for (const key of ["error", "result", "params"]) if (message[key] === null) delete message[key];
    for (const part of [message.result, message.params])
      if (isObject(part) && part._meta === null) delete part._meta;
    return JSON.stringify(message);
  } catch {
    return json;
  }
}

/** The same answer, with each message in it mended. */
export async function mended(response: Response): Promise<Response> {
  const { ok, body, status, headers } = response;
  const type = headers.get("content-type") ?? "";
  if (!ok || !body) return response;
  if (/^application\/json/i.test(type))
    return new Response(withoutEnvelopeNulls(await response.text()), { status, headers: [...headers] });
  if (!/^text\/event-stream/i.test(type)) return response;
  const lines = new Lines();
  const mend = (line: string): string =>
    line.replace(/^data:([^\r\n]*)/, (_, json: string) => `data:${withoutEnvelopeNulls(json)}`);
  const encoder = new TextEncoder();
  const mending = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, events) => events.enqueue(encoder.encode(lines.take(chunk).map(mend).join(""))),
  });
  return new Response(body.pipeThrough(mending), { status, headers: [...headers] });
}

export async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const lines = new Lines();
  for await (const chunk of chunks) yield* lines.take(chunk);
}

/** Node's readline would also end a line at U+2028, which JSON leaves as it is. */
class Lines {
  readonly #decoder = new TextDecoder();
  #begun = "";

  /** Gives the lines that the chunk completes, each with its CR or LF. */
  take(chunk: Uint8Array): string[] {
    const lines = this.#decoder.decode(chunk, { stream: true }).split(/(?<=[\r\n])/);
    const rest = /[\r\n]$/.test(lines.at(-1) ?? "") ? "" : (lines.pop() ?? "");
    if (lines.length > 0) [lines[0], this.#begun] = [this.#begun + lines[0], ""];
    this.#begun += rest;
    if (this.#begun.length > MAX_LINE_LENGTH)
      throw new Error(`A message has over ${MAX_LINE_LENGTH} characters`);
    return lines;
  }
}
