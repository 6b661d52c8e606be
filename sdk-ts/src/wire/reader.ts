import { isAscii } from "node:buffer";
import { type DescMessage, fromBinary } from "@bufbuild/protobuf";
import { BinaryReader, getTextEncoding } from "@bufbuild/protobuf/wire";

/** From this length on, asking whether a text is ASCII costs less than it saves. */
export const LONG_TEXT = 1024;

/** Gives up on a message, which protobuf-es then handles or refuses. */
export function unusual(): never {
  throw new Error("The message is unusual");
}

/** Reads the values of the generated codecs. */
export class Reader {
  at = 0;
  readonly #buffer: Buffer;

  constructor(buffer: Buffer) {
    this.#buffer = buffer;
  }

  uint32(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.#buffer[this.at++] ?? unusual();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return shift < 28 || byte < 0x10 ? value >>> 0 : unusual();
    }
    return unusual();
  }

  int32(): number {
    if ((this.#buffer[this.at] ?? unusual()) < 0x80) return this.uint32();
    const reader = new BinaryReader(this.#buffer.subarray(this.at));
    const value = reader.int32();
    this.at += reader.pos;
    return value;
  }

  bool(): boolean {
    return this.uint32() !== 0;
  }

  /** Reads a length, and gives where the value that has it ends. */
  end(): number {
    const end = this.uint32() + this.at;
    return end <= this.#buffer.length ? end : unusual();
  }

  string(): string {
    const end = this.end();
    const start = this.at;
    this.at = end;
    if (end - start >= LONG_TEXT && isAscii(this.#buffer.subarray(start, end)))
      return this.#buffer.toString("latin1", start, end);
    const text = this.#buffer.toString(undefined, start, end);
    // The library decides about a byte order mark, and refuses bytes that are not UTF-8.
    const isSuspect = text.startsWith("\uFEFF") || text.includes("\uFFFD");
    return isSuspect ? getTextEncoding().decodeUtf8(this.#buffer.subarray(start, end), true) : text;
  }

  /** A value that is a small part of its message is copied, or it would keep all the rest in memory. */
  bytes(): Uint8Array {
    const view = this.#view();
    return view.length * 2 < this.#buffer.length ? Buffer.from(view) : view;
  }

  message(schema: DescMessage): unknown {
    return fromBinary(schema, this.#view());
  }

  #view(): Buffer {
    const end = this.end();
    const view = this.#buffer.subarray(this.at, end);
    this.at = end;
    return view;
  }
}
