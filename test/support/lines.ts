import { type Readable, Transform } from "node:stream";
import split from "split2";

/** For lines that carry any text. Node 24's readline also ends a line at U+2028, which JSON leaves as it is. */
export function linesOf(stream: Readable): Readable {
  return stream.pipe(untilNewline()).pipe(split());
}

/** split2 searches all of an unfinished line again at each chunk, which takes seconds for a line of megabytes. */
function untilNewline() {
  const held: Buffer[] = [];
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      held.push(chunk);
      done(null, chunk.includes("\n") ? Buffer.concat(held.splice(0)) : undefined);
    },
    flush: (done) => done(null, Buffer.concat(held)),
  });
}
