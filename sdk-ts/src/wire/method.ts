import type { DescMethod } from "@bufbuild/protobuf";
import type { MethodDefinition } from "@grpc/grpc-js";
import { codecFor } from "./codec.js";

/**
 * For both ends of a channel. Sizes are limited by Tenon, so that a refusal costs one call only.
 * The flow-control window stays at its 64 KiB: Node stops reading while a write is blocked, so two
 * Node processes block each other for good once both have written more than their socket holds.
 */
export const CHANNEL_OPTIONS = {
  "grpc.enable_channelz": 0,
  "grpc.enable_retries": 0,
  "grpc.max_send_message_length": -1,
} as const;

/** For large messages over TCP, where the usual window carries only 64 KiB in each round trip. */
export const WIDE_WINDOW_BYTES = 1024 * 1024;

export const MAX_UINT32 = 2 ** 32 - 1;
/** What the SDK tells the broker that it takes: the largest protobuf message. */
export const MAX_RECEIVE_BYTES = 2 ** 31 - 1;

/** What grpc-js needs to know of a method, from its protobuf-es descriptor. */
export function methodDefinition(method: DescMethod): MethodDefinition<unknown, unknown> {
  const [input, output] = [codecFor(method.input), codecFor(method.output)];
  return {
    path: `/${method.parent.typeName}/${method.name}`,
    requestStream: method.methodKind === "client_streaming" || method.methodKind === "bidi_streaming",
    responseStream: method.methodKind === "server_streaming" || method.methodKind === "bidi_streaming",
    // A request may be encoded already, to fix it before its maker can change it.
    requestSerialize: (message) => (Buffer.isBuffer(message) ? message : input.encode(message)),
    requestDeserialize: input.decode,
    responseSerialize: output.encode,
    responseDeserialize: output.decode,
  };
}
