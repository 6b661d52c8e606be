import { join } from "node:path";
import { Listeners } from "../../base/listeners.js";
import { LogFile } from "../../base/log-file.js";
import type { Line } from "../process/output.js";
import type { PluginSecrets } from "./secrets.js";

export type ProcessLog = Pick<PluginLog, "record" | "note" | "secrets">;

/** What one plugin printed, and what the broker did with it. Its secrets are masked. */
export class PluginLog {
  readonly dir: string;
  readonly newLines = new Listeners<string[]>();
  readonly #file: LogFile;
  readonly secrets: PluginSecrets;

  constructor(dir: string, maxFileBytes: number, secrets: PluginSecrets) {
    this.dir = dir;
    this.#file = new LogFile(join(dir, "output.log"), maxFileBytes);
    this.secrets = secrets;
  }

  /** Returns the lines with their secrets masked. */
  record(stream: string, lines: readonly Line[]): string[] {
    const texts = lines.map(({ text, cut }) =>
      cut ? `${this.secrets.redactTruncated(text)}… [cut]` : this.secrets.redact(text),
    );
    const prefix = `${new Date().toISOString()} ${stream} `;
    const stamped = texts.map((text) => prefix + text);
    this.#file.write(`${stamped.join("\n")}\n`);
    this.newLines.emit(stamped);
    return texts;
  }

  note(message: string, stream = "tenon"): void {
    this.record(
      stream,
      message.split("\n").map((text) => ({ text, cut: false })),
    );
  }

  /** Marks each line with the replica's number, as in "stdout#2". */
  ofReplica(number: number): ProcessLog {
    return {
      secrets: this.secrets,
      record: (stream, lines) => this.record(`${stream}#${number}`, lines),
      note: (message) => this.note(message, `tenon#${number}`),
    };
  }

  lastLines(count: number): Promise<string[]> {
    return this.#file.lastLines(count);
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
