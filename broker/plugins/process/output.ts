import type { Readable } from "node:stream";

const NEWLINE = 0x0a;

export interface Line {
  readonly text: string;
  readonly cut: boolean;
}

/** Reads a stream as lines. Unlike readline it keeps only the start of an endless one, so memory stays flat. */
export function readLines(stream: Readable, maxBytes: number, onLines: (lines: Line[]) => void): void {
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

  stream.on("data", (chunk: Buffer) => {
    const lines: Line[] = [];
    for (let start = 0; start < chunk.length; ) {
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
  });
  stream.on("end", () => {
    if (length > 0) onLines([takeLine()]);
  });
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
