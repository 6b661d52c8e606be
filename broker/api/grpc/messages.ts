import type { DescMethod } from "@bufbuild/protobuf";
import type { MethodDefinition } from "@grpc/grpc-js";
import { messageOf, TenonError } from "#sdk/errors";
import { methodDefinition } from "#sdk/wire/method";
import { invalidRequest } from "../../base/errors.js";
import type { Received } from "../rpc.js";
import { MAX_MESSAGES, scanMessage } from "../wire-scan.js";

/**
 * A method whose requests are Received and whose responses are encoded already, so that the size of both
 * is known. Left to grpc-js, a request that cannot be decoded would be an INTERNAL error with no cause.
 */
export function servedDefinition(method: DescMethod): MethodDefinition<Received, Buffer> {
  const definition = methodDefinition(method);
  const decode = (bytes: Buffer): unknown => {
    try {
      if (bytes.length > 2 * MAX_MESSAGES) scanMessage(method.input, bytes);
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
