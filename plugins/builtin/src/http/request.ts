import { Code, TenonError, tool } from "tenon-sdk";
import { membersOf } from "../json-text.js";
import { resultOf } from "../result.js";
import { fields, record, TEXT, text } from "../schemas.js";
import type { Incoming } from "./exchange.js";

const HEADERS = { type: "object", additionalProperties: TEXT } as const;

export const request = tool({
  title: "HTTP Request",
  description:
    "Fetch a web page or call a web API at a public http(s) URL, following redirects. " +
    "Any status is a result: success is true for 2xx. A JSON response comes parsed, and any other as text.",
  readOnly: false,
  idempotent: false,
  input: fields(
    {
      url: text("An http:// or https:// URL"),
      method: {
        type: "string",
        enum: ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
        default: "GET",
      },
      headers: HEADERS,
      body: { description: "A string is sent as it is, null not at all, and anything else as JSON" },
      auth: {
        anyOf: [
          fields({ type: { const: "bearer" }, token: TEXT }, ["type", "token"]),
          fields({ type: { const: "basic" }, username: TEXT, password: TEXT }, [
            "type",
            "username",
            "password",
          ]),
        ],
      },
      timeout: {
        type: "number",
        exclusiveMinimum: 0,
        maximum: 86400,
        default: 30,
        description: "In seconds, for the whole exchange",
      },
      response_type: {
        type: "string",
        enum: ["auto", "text", "base64"],
        default: "auto",
        description: "text leaves JSON unparsed; base64 is for binary files",
      },
    },
    ["url"],
  ),
  output: record({
    status: { type: "integer" },
    headers: { ...HEADERS, description: "By lower-case name" },
    body: {},
    success: { type: "boolean" },
    url: { ...TEXT, description: "After any redirects" },
  }),
  async run(
    { url, method, headers: given = {}, body: content = null, auth, timeout, response_type },
    context,
  ) {
    const headers = Object.entries(given);
    let body = typeof content === "string" ? content : undefined;
    if (content !== null && body === undefined) {
      body = membersOf(context.inputJson).get("body");
      headers.unshift(["content-type", "application/json"]);
    }
    if (body !== undefined && (method === "GET" || method === "HEAD")) {
      throw new TenonError(Code.InvalidArgument, `A ${method} request has no body: set method`);
    }
    if (auth?.type === "bearer") headers.push(["authorization", `Bearer ${auth.token}`]);
    if (auth?.type === "basic") {
      headers.push([
        "authorization",
        `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString("base64")}`,
      ]);
    }

    const { exchange } = await import("./exchange.js");
    const late = new AbortController();
    const timer = setTimeout(() => {
      late.abort(
        new TenonError(Code.DeadlineExceeded, `The request did not finish within ${timeout} s (timeout)`),
      );
    }, timeout * 1000);
    const response = await exchange(
      { url, method, headers, body },
      {
        allowed: () => context.getConfig<string[]>("http_allow", []),
        maxBytes: context.getConfig("http_max_response_bytes", 0),
        signal: AbortSignal.any([context.signal, late.signal]),
      },
    ).finally(() => clearTimeout(timer));
    return resultOf({
      status: String(response.status),
      headers: JSON.stringify(response.headers),
      body: await bodyJson(response, response_type),
      success: String(response.status >= 200 && response.status < 300),
      url: JSON.stringify(response.url),
    });
  },
});

async function bodyJson({ headers, body }: Incoming, as: "auto" | "text" | "base64"): Promise<string> {
  if (as === "base64") return JSON.stringify(body.toString("base64"));
  const type = headers["content-type"] ?? "";
  const content = await textOf(body, type);
  return as === "auto" && /^[^;]*[/+]json\s*(;|$)/i.test(type) && isJson(content)
    ? content
    : JSON.stringify(content);
}

/** A stray byte does not fail the call, since the request has had its effect by now. */
async function textOf(body: Buffer, type: string): Promise<string> {
  const { decode, isKnownEncoding, mayDeclareCharset } = await import("../decode.js");
  const encoding = /;\s*charset=["']?([\w:.-]+)/i.exec(type)?.[1];
  if (encoding !== undefined && !isKnownEncoding(encoding)) {
    const message = `The response has the unknown charset ${encoding}: set response_type to base64`;
    throw new TenonError(Code.FailedPrecondition, message);
  }
  const isMarkup = /^$|^[^;]*[/+](html|xml)\s*(;|$)/i.test(type) && mayDeclareCharset(body);
  return decode(body, { encoding, isMarkup, isLenient: true });
}

function isJson(content: string): boolean {
  try {
    JSON.parse(content);
    return true;
  } catch {
    return false;
  }
}
