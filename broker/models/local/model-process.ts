import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import PQueue from "p-queue";
import type { LocalModel } from "../../base/config/local-models.js";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { unlessAborted } from "../../base/waiting.js";
import type { Embedding } from "./inference.js";
import type { Reply } from "./main.js";

interface EmbedOptions {
  /** A higher one goes first. */
  readonly priority: number;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

const MAIN = join(PACKAGE_ROOT, "dist/broker/models/local/main.js");
/** More than any model reads, and little to split into tokens. */
const MAX_TEXT_LENGTH = 8192;

/** Runs a local model in a process of its own, which starts when it is needed. A crash in it costs one text. */
export class ModelProcess {
  readonly #model: LocalModel;
  /** It takes one text at a time, so that a query waits for no more than that. */
  readonly #queue = new PQueue({ concurrency: 1 });
  #child: ChildProcess | undefined;
  #isClosed = false;

  constructor(model: LocalModel) {
    this.#model = model;
  }

  embed(text: string, { priority, timeoutMs, signal }: EmbedOptions): Promise<Embedding> {
    // A text that is given up keeps its turn until it is answered, or its answer would pass for the next one's.
    const ask = async (): Promise<Embedding> => {
      signal.throwIfAborted();
      const reply = await this.#exchange(text.slice(0, MAX_TEXT_LENGTH), timeoutMs);
      if (!("error" in reply)) return reply;
      this.#end();
      const { model } = this.#model;
      throw brokerError(
        "LOCAL_MODEL_FAILED",
        `The model ${model} failed: ${reply.error}. "tenon model add ${model}" installs and tries it`,
      );
    };
    return unlessAborted(signal, this.#queue.add(ask, { priority }));
  }

  close(): void {
    this.#isClosed = true;
    this.#end();
  }

  async #exchange(text: string, timeoutMs: number): Promise<Reply> {
    if (this.#isClosed) return { error: "it is no longer in use" };
    if (!this.#child?.connected) {
      const stdio: ("ignore" | "ipc")[] = ["ignore", "ignore", "ignore", "ipc"];
      this.#child = fork(MAIN, [JSON.stringify(this.#model)], {
        stdio,
        execArgv: [],
        serialization: "advanced",
      });
      // A process that could not be started is reported by its "close".
      this.#child.on("error", () => {});
    }
    const child = this.#child;
    return new Promise((resolve) => {
      const settle = (reply: Reply): void => {
        clearTimeout(timer);
        child.off("message", settle).off("close", onClose);
        resolve(reply);
      };
      const onClose = (code: number | null, signal: string | null): void =>
        settle({ error: `its process ended with ${signal ?? `the code ${code}`}` });
      const timer = setTimeout(
        () => settle({ error: `it took over ${timeoutMs} ms (llm.timeout)` }),
        timeoutMs,
      );
      child.on("message", settle).on("close", onClose).send(text);
    });
  }

  #end(): void {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }
}
