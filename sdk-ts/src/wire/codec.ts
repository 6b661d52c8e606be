import type { Writable } from "node:stream";
import { create, type DescMessage, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { CALL_PATH } from "../gen/call-path.js";
import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

export interface Codec {
  /** Takes what `create` takes. */
  encode(message: unknown): Buffer;
  decode(bytes: Uint8Array): unknown;
}

const writer = new Writer();

/** The library's codec, or for the messages that every call passes through, a faster one that agrees with it. */
export function codecFor(schema: DescMessage): Codec {
  const general: Codec = {
    encode: (message) => asBuffer(toBinary(schema, create(schema, message as MessageInitShape<DescMessage>))),
    decode: (bytes) => fromBinary(schema, bytes),
  };
  const generated = CALL_PATH.get(schema.typeName);
  if (!generated) return general;
  // The generated code throws at whatever is unusual, and the library then gives the answer or the error.
  return {
    encode(message) {
      try {
        generated.write(writer, message);
        return writer.take();
      } catch {
        writer.take();
        return general.encode(message);
      }
    },
    decode(bytes) {
      try {
        return generated.read(new Reader(asBuffer(bytes)), bytes.length);
      } catch {
        return general.decode(bytes);
      }
    },
  };
}

/** Writes an encoded message to a gRPC stream, which copies it, and then has its memory used for a later one. */
export function writeEncoded(stream: Writable, bytes: Uint8Array, onWritten?: () => void): void {
  stream.write(bytes, (error) => {
    if (!error) writer.recycle(bytes);
    onWritten?.();
  });
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
