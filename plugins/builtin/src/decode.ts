import { isAscii, isUtf8 } from "node:buffer";
import { normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { getEncoding } from "encoding-sniffer/sniffer";

// The one place where files and web pages become text. The broker imports it as #decode, since a plugin may
// import nothing from the broker. Node 20's own TextDecoder reads windows-1252 as Latin-1, so it is not used.

export interface Decoding {
  /** What a user or a Content-Type header says. Only a BOM overrides it. */
  readonly encoding?: string | undefined;
  /** HTML and XML may declare their charset. In other text, such a tag is only an example. */
  readonly isMarkup?: boolean;
  /** Writes U+FFFD for bytes that do not fit the encoding, in place of throwing. */
  readonly isLenient?: boolean;
}

export class NotTextError extends Error {
  constructor(encoding: string) {
    super(`it is not ${encoding} text`);
  }
}

const BOM_BYTES = 3;
/** The standard asks for 1,024, but browsers also honour a declaration that comes late in the head. */
const DECLARATION_BYTES = 16 * 1024;

export function isKnownEncoding(label: string): boolean {
  return ![null, "replacement"].includes(normalizeEncoding(label));
}

/** Returns the standard name of the encoding for a file that begins with these bytes. */
export function encodingOf(start: Uint8Array, decoding: Decoding): string {
  const maxBytes = bytesToSniff(decoding);
  return getEncoding(start, { userEncoding: decoding.encoding, defaultEncoding: "utf-8", maxBytes });
}

/** A page that was converted to UTF-8 often still declares its old charset, which must not be believed. */
export function mayDeclareCharset(whole: Uint8Array): boolean {
  return isAscii(whole) || !isUtf8(whole);
}

export function decode(bytes: Uint8Array, decoding: Decoding = {}): string {
  return decoderFor(bytes, decoding)(bytes, false);
}

export async function* decodeStream(
  blocks: AsyncIterable<Uint8Array>,
  decoding: Decoding = {},
): AsyncGenerator<string> {
  let start = Buffer.alloc(0);
  let next: Decoder | undefined;
  for await (const block of blocks) {
    if (next) yield next(block, true);
    else {
      start = Buffer.concat([start, block]);
      if (start.length < bytesToSniff(decoding)) continue;
      next = decoderFor(start, decoding);
      yield next(start, true);
    }
  }
  yield next ? next(new Uint8Array(), false) : decode(start, decoding);
}

type Decoder = (bytes: Uint8Array, hasMore: boolean) => string;

function decoderFor(start: Uint8Array, decoding: Decoding): Decoder {
  const encoding = encodingOf(start, decoding);
  const decoder = new TextDecoder(encoding, { fatal: !decoding.isLenient });
  return (bytes, stream) => {
    try {
      return decoder.decode(bytes, { stream });
    } catch (error) {
      throw error instanceof TypeError ? new NotTextError(encoding) : error;
    }
  };
}

function bytesToSniff({ isMarkup }: Decoding): number {
  return isMarkup ? DECLARATION_BYTES : BOM_BYTES;
}
