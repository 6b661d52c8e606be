import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { Code, TenonError } from "tenon-sdk";
import { CUT_OFF } from "./transport.js";

const PROTOCOL_CODES: Readonly<Record<number, Code>> = {
  [ProtocolErrorCode.InvalidParams]: Code.InvalidArgument,
  [ProtocolErrorCode.MethodNotFound]: Code.Unimplemented,
  [ProtocolErrorCode.ResourceNotFound]: Code.NotFound,
  [ProtocolErrorCode.UrlElicitationRequired]: Code.FailedPrecondition,
  [CUT_OFF]: Code.Unavailable,
};

const HTTP_CODES: Readonly<Record<number, Code>> = {
  401: Code.FailedPrecondition,
  403: Code.FailedPrecondition,
  413: Code.ResourceExhausted,
  429: Code.ResourceExhausted,
};

/** A proxy's refusal may be a whole page. */
const MAX_QUOTED_LENGTH = 500;

/** For a request that brought no result. */
export function failureOf(error: unknown): TenonError {
  return new TenonError(causeOf(error, TenonError)?.code ?? codeOf(error), explain(error));
}

/** The message and the innermost cause, since fetch says no more than "fetch failed". */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const ours = causeOf(error, TenonError);
  if (ours) return ours.message;
  if (error instanceof UrlElicitationRequiredError)
    return `${error.message}: open ${error.elicitations.map(({ url }) => url).join(" and ")}`;
  if (error instanceof InsufficientScopeError)
    return `The login does not allow this. Log in again with a --scope that has "${error.requiredScope ?? "more"}"`;
  if (error instanceof SdkHttpError)
    return `The MCP server answered with HTTP ${error.status}: ${wordsOf(error)}`.slice(0, MAX_QUOTED_LENGTH);
  const cause = error.cause === undefined ? "" : explain(error.cause);
  if (cause.includes(error.message)) return cause;
  return error.message.includes(cause) ? error.message : `${error.message} (${cause})`;
}

/** The status of the HTTP answer that the error is about, if it is about one. */
export function statusOf(error: unknown): number | undefined {
  if (error instanceof InsufficientScopeError) return 403;
  // The older transport has it only in its message.
  const quoted =
    error instanceof Error ? /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(error.message) : null;
  return causeOf(error, SdkHttpError)?.status ?? (quoted ? Number(quoted[1]) : undefined);
}

/** The error of that class, however often the client library has wrapped it. */
export function causeOf<Cause>(
  error: unknown,
  type: abstract new (...args: never) => Cause,
): Cause | undefined {
  if (error instanceof type) return error;
  return error instanceof Error ? causeOf(error.cause, type) : undefined;
}

/** The body is often a JSON-RPC error, of which only the message is for people. */
function wordsOf({ data, statusText, message }: SdkHttpError): string {
  const text = String(Object(data).text ?? "").trim();
  try {
    const { error } = JSON.parse(text);
    return typeof error.message === "string" ? error.message : text;
  } catch {
    return text || (message.includes("redirect") ? message : statusText) || message;
  }
}

function codeOf(error: unknown): Code {
  if (error instanceof ResourceNotFoundError) return Code.NotFound;
  if (error instanceof ProtocolError) return PROTOCOL_CODES[error.code] ?? Code.Unknown;
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) return Code.Internal;
  return HTTP_CODES[statusOf(error) ?? 0] ?? Code.Unavailable;
}
