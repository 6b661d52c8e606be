/** This much of one call's stderr is logged, and this much of its end is kept. */
const MAX_LENGTH = 64 * 1024;
/** With the rest of the message, this fits the 4 KiB of a gRPC status. */
const QUOTED_BYTES = 1536;

/** One run's standard error. Its start goes to the plugin's log as it comes, and its end explains a failure. */
export class Stderr {
  readonly #log: (line: string) => void;
  #length = 0;
  #partialLine = "";
  #tail = "";

  constructor(log: (line: string) => void) {
    this.#log = log;
  }

  add(text: string): void {
    this.#tail = (this.#tail + text).slice(-MAX_LENGTH);
    const room = MAX_LENGTH - this.#length;
    this.#length += text.length;
    if (room < 0) return;
    // Only whole lines are logged, since the broker masks secrets line by line.
    const lines = (this.#partialLine + text.slice(0, room)).split("\n");
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) this.#log(line);
  }

  close(): void {
    if (this.#length > MAX_LENGTH) this.#log(`Only the first ${MAX_LENGTH} characters of stderr were logged`);
    else if (this.#partialLine) this.#log(this.#partialLine);
  }

  /** The secrets are masked before the text is cut, since the broker would not know a part of one. */
  end(secrets: Iterable<string>): string {
    let text = this.#tail;
    // The longest goes first, since one secret may hold another.
    for (const secret of [...secrets].sort((a, b) => b.length - a.length))
      if (secret.length >= 4) text = text.replaceAll(secret, "[secret]");
    const bytes = Buffer.from(text.trim());
    if (bytes.length <= QUOTED_BYTES) return bytes.toString();
    return `…${bytes.toString("utf8", bytes.length - QUOTED_BYTES).replace(/^(.*\n|\uFFFD+)/, "")}`;
  }
}
