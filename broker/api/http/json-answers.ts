import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { toJsonString } from "@bufbuild/protobuf";
import type { Code as ConnectCode } from "@connectrpc/connect";
import { codeToHttpStatus } from "@connectrpc/connect/protocol-connect";
import { FailureSchema } from "#gen/tools";
import { type TenonError, toFailure } from "#sdk/errors";
import { hasReason } from "../../base/errors.js";
import { challenge } from "./guard.js";

export function sendJson(
  response: ServerResponse,
  status: number,
  body: Buffer,
  headers?: OutgoingHttpHeaders,
): void {
  response
    .writeHead(status, { ...headers, "content-type": "application/json", "content-length": body.length })
    .end(body);
}

export function sendFailure(response: ServerResponse, error: TenonError): void {
  const json = toJsonString(FailureSchema, toFailure(error), {
    useProtoFieldName: true,
    alwaysEmitImplicit: true,
  });
  const status = statusOf(error);
  const headers = status === 401 ? challenge({ hadToken: "authorization" in response.req.headers }) : {};
  if (hasReason(error, "RATE_LIMITED"))
    headers["retry-after"] = String(Math.ceil(JSON.parse(error.detailsJson).retry_after_ms / 1000));
  sendJson(response, status, Buffer.from(json), headers);
}

/** The status that Connect and Google's APIs give each code, except where HTTP has a closer one. */
function statusOf(error: TenonError): number {
  if (hasReason(error, "WRONG_METHOD")) return 405;
  // A 429 would have the client send the same again.
  if (hasReason(error, "PAYLOAD_TOO_LARGE", "JSON_TOO_DEEP")) return error.mayHaveRun ? 500 : 413;
  return codeToHttpStatus(error.code as number as ConnectCode);
}
