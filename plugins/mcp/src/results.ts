import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { Code, TenonError } from "tenon-sdk";

const PROTOCOL_CODES: Readonly<Record<number, Code>> = {
  [ProtocolErrorCode.InvalidParams]: Code.InvalidArgument,
  [ProtocolErrorCode.MethodNotFound]: Code.Unimplemented,
};

const HTTP_CODES: Readonly<Record<number, Code>> = {
  401: Code.FailedPrecondition,
  403: Code.FailedPrecondition,
  413: Code.ResourceExhausted,
  429: Code.ResourceExhausted,
};

/** A tool's output: the structured content or else the text, with the blocks as `_content`. */
export function outputOf(result: CallToolResult, { wraps }: { wraps: boolean }): object {
  const { content: _content = [], structuredContent: structured, isError } = result;
  const text = _content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  if (isError) {
    const detailsJson = JSON.stringify({ _content });
    throw new TenonError(Code.Unknown, text || "The tool failed, and gave no text", { detailsJson });
  }
  if (structured === undefined) return { text, _content };
  const isObject = typeof structured === "object" && structured !== null && !Array.isArray(structured);
  return isObject && !wraps ? { ...structured, _content } : { result: structured, _content };
}

/** For a call that brought no result. */
export function failureOf(error: unknown): TenonError {
  return new TenonError(codeOf(error), explain(error));
}

/** The message and the innermost cause, since fetch says no more than "fetch failed". */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause === undefined ? "" : explain(error.cause);
  if (cause.includes(error.message)) return cause;
  return error.message.includes(cause) ? error.message : `${error.message} (${cause})`;
}

function codeOf(error: unknown): Code {
  if (error instanceof ProtocolError) return PROTOCOL_CODES[error.code] ?? Code.Unknown;
  if (error instanceof SdkHttpError) return HTTP_CODES[error.status] ?? Code.Unavailable;
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) return Code.Internal;
  return Code.Unavailable;
}
