import { create, type DescMessage, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { isOnCallPath, type Specialised, specialise } from "./specialise.js";

export interface Codec {
  /** Takes what `create` takes. */
  encode(message: unknown): Uint8Array;
  decode(bytes: Uint8Array): unknown;
}

/** A writer that has held more than this is let go. */
const MAX_KEPT_BYTES = 256 * 1024;

/** The library's codec, or for the messages that every call passes through, a faster one that agrees with it. */
export function codecFor(schema: DescMessage): Codec {
  const general = generalCodec(schema);
  if (!isOnCallPath(schema)) return general;
  let special: Specialised | undefined;
  let writer = new BinaryWriter();
  // The special code throws at whatever is unusual, and the library then gives the answer or the error.
  return {
    encode(message) {
      special ??= specialise(schema, generalCodec);
      try {
        special.write(writer, message);
        const bytes = writer.finish();
        if (bytes.length > MAX_KEPT_BYTES) writer = new BinaryWriter();
        return bytes;
      } catch {
        writer = new BinaryWriter();
        return general.encode(message);
      }
    },
    decode(bytes) {
      special ??= specialise(schema, generalCodec);
      try {
        const buffer = Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes);
        return special.read(new BinaryReader(buffer), buffer.length, buffer);
      } catch {
        return general.decode(bytes);
      }
    },
  };
}

function generalCodec(schema: DescMessage): Codec {
  return {
    encode: (message) => toBinary(schema, create(schema, message as MessageInitShape<DescMessage>)),
    decode: (bytes) => fromBinary(schema, bytes),
  };
}
