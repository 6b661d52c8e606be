import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { BinaryWriter } from "@bufbuild/protobuf/wire";
import { LONG_TEXT, unusual } from "./reader.js";

const SCRATCH_BYTES = 64 * 1024;
/** Up to this length, a loop copies a text in less time than a call into Node does. */
const SHORT_TEXT = 32;

/** Writes the values of the generated codecs. It goes backwards, so a length is known by the time that it is due. */
export class Writer {
  readonly #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  #buffer: Buffer = this.#scratch;
  #at = SCRATCH_BYTES;
  readonly #grown = new WeakSet<ArrayBufferLike>();
  #spare: WeakRef<ArrayBufferLike> | undefined;

  get length(): number {
    return this.#buffer.length - this.#at;
  }

  /** Gives what has been written, and begins again. */
  take(): Buffer {
    const written = this.#buffer.subarray(this.#at);
    const bytes = this.#buffer === this.#scratch ? Buffer.from(written) : written;
    this.#buffer = this.#scratch;
    this.#at = SCRATCH_BYTES;
    return bytes;
  }

  /** Takes back what `take` gave. V8 collects its whole heap after every few large allocations, so each one saved counts. */
  recycle({ buffer, length }: Uint8Array): void {
    if (length > SCRATCH_BYTES && this.#grown.has(buffer)) this.#spare = new WeakRef(buffer);
  }

  uint32(value: number): void {
    if (value >>> 0 !== value) unusual();
    let at = this.#prepend(value < 0x80 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7));
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.#buffer[at++] = rest | 0x80;
    this.#buffer[at] = rest;
  }

  int32(value: number): void {
    if (value >= 0 && (value | 0) === value) this.uint32(value);
    else this.#raw(new BinaryWriter().int32(value).finish());
  }

  bool(value: boolean): void {
    this.uint32(typeof value === "boolean" ? Number(value) : unusual());
  }

  string(text: string): void {
    if (typeof text !== "string") unusual();
    if (text.length <= SHORT_TEXT && this.#writeIfAscii(text)) return;
    const length = Buffer.byteLength(text);
    const at = this.#prepend(length);
    if (length >= LONG_TEXT && length === text.length) this.#buffer.write(text, at, "latin1");
    else this.#buffer.write(text, at);
    this.uint32(length);
  }

  bytes(value: Uint8Array): void {
    if (!(value instanceof Uint8Array)) unusual();
    this.#raw(value);
    this.uint32(value.length);
  }

  message(schema: DescMessage, value: MessageInitShape<DescMessage>): void {
    this.bytes(toBinary(schema, create(schema, value)));
  }

  #raw(bytes: Uint8Array): void {
    const at = this.#prepend(bytes.length);
    this.#buffer.set(bytes, at);
  }

  #writeIfAscii(text: string): boolean {
    const at = this.#prepend(text.length);
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code >= 0x80) {
        this.#at += text.length;
        return false;
      }
      this.#buffer[at + index] = code;
    }
    this.uint32(text.length);
    return true;
  }

  #allocate(bytes: number): Buffer {
    const spare = this.#spare?.deref();
    this.#spare = undefined;
    // One that is far larger would stay in memory, uncounted, for as long as its message is unread.
    if (spare && spare.byteLength >= bytes && spare.byteLength < 2 * bytes) return Buffer.from(spare);
    const buffer = Buffer.allocUnsafeSlow(bytes);
    this.#grown.add(buffer.buffer);
    return buffer;
  }

  /** Gives the place of so many bytes before those that are there. */
  #prepend(bytes: number): number {
    if (bytes > this.#at) {
      const { length } = this;
      // A large value is mostly the last of its size, and then only tags and names need room after it.
      const larger = this.#allocate(2 * length + bytes + LONG_TEXT);
      this.#buffer.copy(larger, larger.length - length, this.#at);
      this.#buffer = larger;
      this.#at = larger.length - length;
    }
    this.#at -= bytes;
    return this.#at;
  }
}
