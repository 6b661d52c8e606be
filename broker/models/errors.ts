import { messageOf, type TenonError } from "#sdk/errors";
import type { ModelEndpoint } from "../base/config/llm.js";
import { brokerError } from "../base/errors.js";
import { valueAt } from "../base/json/values.js";
import type { Reason } from "../base/reasons.js";

const MAX_QUOTED_LENGTH = 300;

export function notConfigured(key: "chat_model" | "embedding_model"): TenonError {
  const local = key === "embedding_model" ? '. Or run "tenon model add", which needs no server' : "";
  return brokerError(
    "MODEL_NOT_CONFIGURED",
    `No ${key.replace("_", " ")} is configured. Set llm.${key} and llm.base_url in config.yaml, then run "tenon reload"${local}`,
  );
}

export function unreachable(endpoint: ModelEndpoint, cause: string): TenonError {
  return brokerError(
    "MODEL_UNREACHABLE",
    `${serverOf(endpoint)} cannot be reached: ${cause}. Check that it is running, and ${endpoint.keys.baseUrl}`,
  );
}

export function timedOut(endpoint: ModelEndpoint, timeoutMs: number): TenonError {
  return brokerError(
    "MODEL_TIMEOUT",
    `${serverOf(endpoint)} did not answer within ${timeoutMs} ms (llm.timeout)`,
  );
}

export function badResponse(endpoint: ModelEndpoint, fault: string): TenonError {
  return brokerError("MODEL_BAD_RESPONSE", `${serverOf(endpoint)} sent ${fault}`);
}

/** What a server's answer says of its failure. */
export interface Complaint {
  readonly said: string;
  /** OpenAI answers 429 for this too, but waiting does not help. */
  readonly isOutOfQuota: boolean;
}

/**
 * Reads an error's body, parsed if it is JSON. OpenAI and llama.cpp send `{error: {message}}`, some versions of vLLM
 * `{message}`, Ollama's own API `{error: "…"}`, and FastAPI `{detail}`. Any other shape is quoted whole.
 */
export function readComplaint(body: unknown): Complaint {
  const first: unknown = Array.isArray(body) ? body[0] : body;
  const paths = [["error", "message"], ["message"], ["detail"], ["error"]];
  const words = paths.map((path) => valueAt(first, path)).find(Boolean) ?? body ?? "";
  const error = valueAt(first, ["error"]) ?? first;
  return {
    said: typeof words === "string" ? words : JSON.stringify(words),
    isOutOfQuota: ["type", "code"].some((key) => valueAt(error, [key]) === "insufficient_quota"),
  };
}

/** The error for an HTTP status of failure. The API key must already be redacted from `said`. */
export function refused(
  endpoint: ModelEndpoint,
  {
    status,
    said,
    isOutOfQuota,
    retryAfterMs,
  }: Complaint & { status: number; retryAfterMs: number | undefined },
): TenonError {
  const { keys } = endpoint;
  const failure = (reason: Reason, what: string, advice?: string): TenonError => {
    const detail = `(HTTP ${status}${said && `: ${quote(said)}`})`;
    return brokerError(reason, `${serverOf(endpoint)} ${what} ${detail}${advice ? `. ${advice}` : ""}`, {
      detailsJson: JSON.stringify({ status, retry_after_ms: retryAfterMs }),
    });
  };
  const wait = retryAfterMs ? `It asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s` : undefined;
  if (status === 402 || (isOutOfQuota && status !== 401))
    return failure(
      "MODEL_QUOTA_EXCEEDED",
      "says that the account is out of quota",
      "Check its plan and billing",
    );
  if (status === 429) return failure("MODEL_RATE_LIMITED", "is rate-limiting", wait);
  if (status >= 500 || status === 408) return failure("MODEL_SERVER_ERROR", "failed", wait);
  if (status === 401 || status === 403) {
    // The server's message is left out, since some servers quote a part of the key.
    return brokerError(
      "MODEL_ACCESS_DENIED",
      `${serverOf(endpoint)} refused access (HTTP ${status}). Check ${keys.apiKey}`,
    );
  }
  if (status < 400 || status === 404 || status === 405) {
    const advice = `Check ${keys.model}, and ${keys.baseUrl}, which usually ends in /v1`;
    return failure("MODEL_NOT_FOUND", `does not serve ${endpoint.model}`, advice);
  }
  return failure("MODEL_REQUEST_REFUSED", "refused the request");
}

/** fetch says only "fetch failed", and keeps what happened at the end of a chain of causes. */
export function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : messageOf(error);
}

/** Shortens text from a server to one line, for an error message. */
export function quote(text: string): string {
  const clipped = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
  return clipped.replace(/[\s\p{Cc}\p{Cs}]+/gu, " ").trim();
}

function serverOf({ baseUrl }: ModelEndpoint): string {
  return `The model server at ${new URL(baseUrl).origin}`;
}
