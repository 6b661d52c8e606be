import type { Logger } from "pino";
import type { Store } from "../../../store/store.js";
import { progressColumn } from "../row.js";
import type { Runner } from "../runner.js";
import { ofAttempt, report } from "../transitions.js";
import { changeOperations } from "../writes.js";
import { CHANGED } from "./fleet-queue.js";

const EVERY_MS = 200;

/** Stores running operations' progress for the other brokers to see, a few times a second at most. */
export class ProgressWriter {
  readonly #deps: { store: Store; runner: Runner; log: Logger };
  readonly #due = new Set<string>();

  constructor(deps: { store: Store; runner: Runner; log: Logger }) {
    this.#deps = deps;
  }

  note(id: string): void {
    if (this.#due.has(id)) return;
    this.#due.add(id);
    setTimeout(() => {
      this.#due.delete(id);
      this.#write(id).catch((err: unknown) => this.#deps.log.debug({ err }, "progress_not_stored"));
    }, EVERY_MS).unref();
  }

  async #write(id: string): Promise<void> {
    const { store, runner } = this.#deps;
    const { number, progress } = runner.attempts.get(id) ?? {};
    if (number === undefined || !progress) return;
    const transition = ofAttempt(number, report(progressColumn(progress)));
    if (await store.writeBatched(changeOperations, { id, transition })) store.notices.send(CHANGED, id);
  }
}
