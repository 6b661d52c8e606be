import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import type { MethodDefinition } from "@grpc/grpc-js";
import { messageOf, TenonError } from "#sdk/errors";
import { methodDefinition } from "#sdk/wire/method";
import type { Limits } from "../../base/config/limits.js";
import { invalidRequest, tooLarge } from "../../base/errors.js";

const MAX_MESSAGES = 200_000;
const MAX_VALUES = 4_000_000;

/** A request as it came. `message` is an error for bytes that are not the method's input. */
export interface Received {
  readonly message: unknown;
  readonly bytes: number;
}

/**
 * A method whose requests are Received and whose responses are encoded already, so that the size of both
 * is known. Left to grpc-js, a request that cannot be decoded would be an INTERNAL error with no cause.
 */
export function servedDefinition(method: DescMethod): MethodDefinition<Received, Buffer> {
  const definition = methodDefinition(method);
  const decode = (bytes: Buffer): unknown => {
    try {
      if (bytes.length > 2 * MAX_MESSAGES) checkItemCount(method.input, bytes);
      return definition.requestDeserialize(bytes);
    } catch (thrown) {
      if (thrown instanceof TenonError) return thrown;
      return invalidRequest(`The request is not a ${method.input.typeName}: ${messageOf(thrown)}`);
    }
  };
  return {
    ...definition,
    requestDeserialize: (bytes) => ({ message: decode(bytes), bytes: bytes.length }),
    responseSerialize: (bytes) => bytes,
    responseDeserialize: (bytes) => bytes,
  };
}

/** It is well above our own limit, so that the refusal is ours and ends one call instead of a stream. */
export function maxMessageBytes({ maxPayloadBytes }: Limits): number {
  return maxPayloadBytes * 2 + 4 * 1024 * 1024;
}

/** Throws if decoding would make too many values. Two bytes on the wire can be an object in memory. */
function checkItemCount(input: DescMessage, bytes: Uint8Array): void {
  let [messages, values] = [0, 0];
  const count = (message: DescMessage, encoded: Uint8Array): void => {
    for (const reader = new BinaryReader(encoded); reader.pos < reader.len; ) {
      const [number, wireType] = reader.tag();
      const field = message.fields.find((field) => field.number === number);
      if (field?.message && wireType === WireType.LengthDelimited && field.fieldKind !== "map") {
        messages++;
        count(field.message, reader.bytes());
      } else {
        const isPacked = field?.fieldKind === "list" && field.packed && wireType === WireType.LengthDelimited;
        const { length } = reader.skip(wireType, number);
        values += isPacked ? length / 4 : 1;
        // The library keeps each unknown field and each entry of a map as an object.
        if (!field || field.fieldKind === "map") messages++;
      }
      if (messages > MAX_MESSAGES || values > MAX_VALUES) {
        throw tooLarge(
          `A gRPC message may hold ${MAX_MESSAGES} messages and ${MAX_VALUES} values, and this has more`,
        );
      }
    }
  };
  count(input, bytes);
}
