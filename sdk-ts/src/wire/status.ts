import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { anyPack, anyUnpack } from "@bufbuild/protobuf/wkt";
import { Metadata, type StatusObject } from "@grpc/grpc-js";
import { Code, fromFailure, TenonError, toFailure } from "../errors.js";
import { type Failure, FailureSchema, StatusDetailsSchema } from "../gen/tenon/v1/tools_pb.js";

const DETAILS_TRAILER = "grpc-status-details-bin";
/** Some gRPC libraries drop larger trailers. */
const MAX_TRAILER_BYTES = 4096;

/** The gRPC status that ends a failed RPC, with the Failure in its details. */
export function toStatus(error: TenonError): StatusObject {
  const failure = toFailure(error);
  failure.message = shorten(failure.message, MAX_TRAILER_BYTES);
  failure.violations = failure.violations.slice(0, 20);
  while (trailerBytes(failure) > MAX_TRAILER_BYTES) shrink(failure);
  const metadata = new Metadata();
  metadata.set(DETAILS_TRAILER, encodeDetails(failure));
  return { code: failure.code, details: failure.message, metadata };
}

export function fromStatus(status: StatusObject): TenonError {
  const { code, details, metadata } = status;
  const [trailer] = metadata.get(DETAILS_TRAILER);
  const [packed] = trailer instanceof Buffer ? fromBinary(StatusDetailsSchema, trailer).details : [];
  const failure = packed && anyUnpack(packed, FailureSchema);
  if (failure) return fromFailure(failure);
  // A value that its field cannot hold, such as a negative priority, never leaves this process.
  if (details.startsWith("Request message serialization"))
    return new TenonError(Code.InvalidArgument, details);
  // The transport ended the RPC. If it had connected, nobody knows how far the request got.
  const mayHaveRun = !neverConnected(status);
  return new TenonError(code in Code ? Number(code) : Code.Unknown, details, { mayHaveRun });
}

/** grpc-js tells a failed connection from a lost one only in words. */
export function neverConnected({ code, details }: StatusObject): boolean {
  return (
    Number(code) === Code.Unavailable && /^(No connection established|Name resolution failed)/.test(details)
  );
}

/** The outer message is a third copy, but grpc-go shows that one in place of the status's own. */
function encodeDetails(failure: Failure): Buffer {
  const details = [anyPack(FailureSchema, failure)];
  return Buffer.from(
    toBinary(
      StatusDetailsSchema,
      create(StatusDetailsSchema, { code: failure.code, message: failure.message, details }),
    ),
  );
}

/** The message travels percent-encoded, and the details in base64. */
function trailerBytes(failure: Failure): number {
  return encodeURI(failure.message).length + Math.ceil((encodeDetails(failure).length * 4) / 3);
}

/** Shortens whichever field takes the most room. */
function shrink(failure: Failure): void {
  const messageSize = failure.message.length * 2;
  const violationsSize = failure.violations.reduce((sum, v) => sum + v.path.length + v.message.length + 8, 0);
  if (failure.detailsJson.length > Math.max(messageSize, violationsSize)) failure.detailsJson = "";
  else if (violationsSize > messageSize) failure.violations.pop();
  else failure.message = shorten(failure.message, Math.floor(failure.message.length * 0.9));
}

/** Cuts from the middle: a long message names the fault first and ends with the latest output. */
function shorten(text: string, length: number): string {
  const half = Math.floor((length - 1) / 2);
  const short = text.length <= length ? text : `${text.slice(0, half)}…${text.slice(text.length - half)}`;
  // Repairs a surrogate pair that was cut in two, which cannot be percent-encoded.
  return Buffer.from(short).toString();
}
