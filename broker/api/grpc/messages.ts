import type { DescMethod } from "@bufbuild/protobuf";
import { type MethodDefinition, ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { messageOf, TenonError } from "#sdk/errors";
import { methodDefinition } from "#sdk/wire/method";
import { toStatus } from "#sdk/wire/status";
import { invalidRequest } from "../../base/errors.js";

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
      return definition.requestDeserialize(bytes);
    } catch (thrown) {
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

/** Gives the handler of a stream its bare messages, and ends the stream at one that cannot be decoded. */
export const unwrapStreams: ServerInterceptor = ({ path, requestStream }, call) => {
  // Any call will do for grpc-js, and a unary one is spared the wrapper.
  if (!requestStream || !path.startsWith("/tenon.")) return call as ServerInterceptingCall;
  return new ServerInterceptingCall(call, {
    start: (listen) =>
      listen({
        onReceiveMessage({ message }: Received, pass) {
          if (message instanceof TenonError) call.sendStatus(toStatus(message));
          else pass(message);
        },
      }),
  });
};
