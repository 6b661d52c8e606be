import type { Progress } from "#gen/tools";
import { note, oneLine } from "./output.js";

const ERASE_LINE = "\r\x1b[K";
export const WRAP_OFF = "\x1b[?7l";
export const WRAP_ON = "\x1b[?7h";

/** Whether lines on stderr can be redrawn. */
export function isLiveTerminal(): boolean {
  return process.stderr.isTTY && process.env.TERM !== "dumb";
}

/** Progress on stderr: one line that is redrawn on a terminal, and a line for each report elsewhere. */
export class ProgressLine {
  #drawn = false;

  show({ done, total, message }: Progress): void {
    const count = total === undefined ? `${done}` : `${done}/${total}`;
    const line = `[${count}] ${oneLine(message)}`.trimEnd();
    this.#drawn = isLiveTerminal();
    if (this.#drawn) process.stderr.write(ERASE_LINE + WRAP_OFF + line + WRAP_ON);
    else note(line);
  }

  /** Call it before printing anything else. */
  clear(): void {
    if (this.#drawn) process.stderr.write(ERASE_LINE);
    this.#drawn = false;
  }
}

const PROGRESS_INTERVAL_MS = 1000;

/** Shows progress once a second, so quick work shows none. */
export async function* withProgress<Message>(
  messages: AsyncIterable<Message>,
  progressOf: (message: Message) => Progress | undefined,
): AsyncGenerator<Message> {
  const line = new ProgressLine();
  let latest: Progress | undefined;
  const timer = setInterval(() => latest && line.show(latest), PROGRESS_INTERVAL_MS);
  try {
    for await (const message of messages) {
      latest = progressOf(message);
      if (!latest) line.clear();
      yield message;
    }
  } finally {
    clearInterval(timer);
    line.clear();
  }
}
