import { setImmediate } from "node:timers/promises";
import { Code, TenonError } from "../errors.js";
import type { Body, Sender } from "./sender.js";

const OUTPUT_CHUNK_BYTES = 64 * 1024;
const MAX_PROGRESS_LENGTH = 4096;

/** One request from the broker, until it is answered. Most need no signal, so none is made until asked for. */
export class OpenRequest {
  readonly #id: number;
  readonly #sender: Sender;
  #controller: AbortController | undefined;
  #cancellation: TenonError | undefined;
  #progress: Body | undefined;
  #sendingProgress = false;
  #answered = false;

  constructor(id: number, sender: Sender) {
    this.#id = id;
    this.#sender = sender;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#cancellation) this.#controller.abort(this.#cancellation);
    return this.#controller.signal;
  }

  get cancellation(): TenonError | undefined {
    return this.#cancellation;
  }

  cancel(reason: TenonError): void {
    this.#cancellation ??= reason;
    this.#controller?.abort(reason);
  }

  /** Reports that come faster than they can be sent are merged into the latest. */
  progress(done: number, total?: number, message = ""): void {
    if (this.#answered || this.#cancellation) return;
    const value = {
      done: Number(done),
      total: total === undefined ? undefined : Number(total),
      message: String(message).slice(0, MAX_PROGRESS_LENGTH),
    };
    this.#progress = { case: "progress", value };
    if (!this.#sendingProgress) void this.#sendProgress();
  }

  write(stream: "stdout" | "stderr", data: string | Uint8Array): Promise<void> {
    const written = this.#write(stream, Buffer.from(data));
    // A command that does not wait for its output must not crash the plugin when it is cancelled.
    written.catch(() => {});
    return written;
  }

  answer(body: Body): void {
    this.#flushProgress();
    this.#answered = true;
    this.#sender.send(this.#id, body);
  }

  async #write(stream: "stdout" | "stderr", bytes: Buffer): Promise<void> {
    if (this.#cancellation) throw this.#cancellation;
    if (this.#answered) throw new TenonError(Code.FailedPrecondition, "The command has ended");
    for (let start = 0; start < bytes.length; start += OUTPUT_CHUNK_BYTES) {
      const value = { [stream]: bytes.subarray(start, start + OUTPUT_CHUNK_BYTES) };
      this.#sender.send(this.#id, { case: "commandOutput", value });
    }
    await this.#sender.ready();
  }

  async #sendProgress(): Promise<void> {
    this.#sendingProgress = true;
    while (this.#progress) {
      this.#flushProgress();
      await setImmediate();
      await this.#sender.ready();
    }
    this.#sendingProgress = false;
  }

  #flushProgress(): void {
    if (this.#progress) this.#sender.send(this.#id, this.#progress);
    this.#progress = undefined;
  }
}
