import type { Readable } from "node:stream";
import split from "split2";

/** For lines that carry any text. Node 24's readline also ends a line at U+2028, which JSON leaves as it is. */
export function linesOf(stream: Readable): Readable {
  return stream.pipe(split());
}
