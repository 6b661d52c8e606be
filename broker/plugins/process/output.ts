import type { Readable } from "node:stream";
import { Pacer } from "./pacer.js";

const NEWLINE = 0x0a;
const LINES_AT_A_TIME = 256;

export interface Line {
  readonly text: string;
  readonly cut: boolean;
}

interface ReadOptions {
  readonly maxBytes: number;
  /** What a process leaves in its pipe is bounded, and is read faster, since it may explain the exit. */
  isRunning(): boolean;
}

/**
 * Reads a stream as lines, to its end. Unlike readline it keeps only the start of an endless one, so memory stays
 * flat. A flood is read slowly, so that the pipe fills and the process waits.
 */
export async function readLines(
  stream: Readable,
  { maxBytes, isRunning }: ReadOptions,
  onLines: (lines: Line[]) => void,
): Promise<void> {
  const pacer = new Pacer();
  let parts: Buffer[] = [];
  let length = 0;
  /** True while the rest of a line that was too long is being skipped. */
  let skipping = false;

  const takeLine = (): Line => {
    const text = Buffer.concat(parts, Math.min(length, maxBytes)).toString().replace(/\r$/, "");
    const line = { text, cut: length > maxBytes };
    parts = [];
    length = 0;
    return line;
  };

  /** Returns the offset at which it stopped. */
  const splitSome = (chunk: Buffer, offset: number): number => {
    const lines: Line[] = [];
    let start = offset;
    while (start < chunk.length && lines.length < LINES_AT_A_TIME) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (!skipping) {
        parts.push(chunk.subarray(start, end));
        length += end - start;
        skipping = length > maxBytes;
        if (skipping || newline >= 0) lines.push(takeLine());
      }
      if (newline >= 0) skipping = false;
      start = end + 1;
    }
    if (lines.length > 0) onLines(lines);
    return start;
  };

  for await (const chunk of stream as AsyncIterable<Buffer>) {
    for (let offset = 0; offset < chunk.length && !stream.readableAborted; ) {
      const startedAt = performance.now();
      offset = splitSome(chunk, offset);
      await pacer.rest(startedAt, { briefly: !isRunning() });
    }
  }
  if (length > 0) onLines([takeLine()]);
}

const RECENT_LINES = 12;
const RECENT_LINE_LENGTH = 300;

const OUTPUT_HEADING = "Its last output:";

/** Removes the process's output from the end of an explanation. */
export function withoutOutput(explanation: string): string {
  return (explanation.split("\n")[0] ?? "").replace(` ${OUTPUT_HEADING}`, "");
}

/** The last lines of one process, which often explain its failure. */
export class RecentOutput {
  #lines: string[] = [];

  add(lines: readonly string[]): void {
    this.#lines = this.#lines.concat(lines).slice(-RECENT_LINES);
  }

  /** Returns text that follows a sentence about the process. */
  describe(): string {
    if (this.#lines.length === 0) return "It printed nothing.";
    return [OUTPUT_HEADING, ...this.#lines.map((line) => `  ${line.slice(0, RECENT_LINE_LENGTH)}`)].join(
      "\n",
    );
  }
}
