import { readFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { createStream, type RotatingFileStream } from "rotating-file-stream";

/** Past this much unwritten text the disk is not keeping up, and more is dropped. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

/** A log file that is rotated once. A failure to write it never reaches the caller. */
export class LogFile {
  readonly #path: string;
  readonly #maxBytes: number;
  #stream: RotatingFileStream | undefined;
  #written: Promise<unknown> = Promise.resolve();

  constructor(path: string, maxBytes: number) {
    this.#path = path;
    this.#maxBytes = maxBytes;
  }

  write(text: string): void {
    const stream = this.#stream ?? this.#open();
    if (stream.writableLength > MAX_BACKLOG_BYTES) return;
    this.#written = new Promise((resolve) => stream.write(text, resolve));
  }

  /** The last lines, with all that was written before this call. */
  async lastLines(count: number): Promise<string[]> {
    await this.#written;
    let lines: string[] = [];
    for (const path of [this.#path, `${this.#path}.1`]) {
      if (lines.length >= count) break;
      const text = await readFile(path, "utf8").catch(() => "");
      lines = text.split("\n").slice(0, -1).concat(lines);
    }
    return lines.slice(Math.max(0, lines.length - count));
  }

  /** A later write opens it again. */
  async close(): Promise<void> {
    const stream = this.#stream;
    this.#stream = undefined;
    if (stream) await new Promise((resolve) => stream.end(() => resolve(undefined)));
  }

  #open(): RotatingFileStream {
    const options = {
      path: dirname(this.#path),
      size: `${this.#maxBytes}B` as const,
      rotate: 1,
      mode: 0o600,
    };
    const stream = createStream(basename(this.#path), options);
    // Most likely the disk is full. The next write tries afresh.
    stream.on("error", () => {
      if (this.#stream === stream) this.#stream = undefined;
    });
    this.#stream = stream;
    return stream;
  }
}
