import { equals } from "@bufbuild/protobuf";
import { type Operation, OperationSchema } from "#gen/operations";
import { deferred, whenAborted } from "../../base/waiting.js";
import { brokerStopping, operationNotFound } from "./errors.js";
import { hasEnded } from "./row.js";

/** Holds the newest state of one operation until it is asked for, so that a slow reader costs nothing. */
class Watcher {
  #latest: Operation | undefined;
  /** The newest state, whether or not it was asked for, without input and output. */
  known: Operation | undefined;
  #failure: unknown;
  #wake = (): void => {};

  tell(operation: Operation): void {
    if (this.#latest && hasEnded(this.#latest)) return;
    this.#latest = operation;
    this.known = operation;
    this.#wake();
  }

  fail(reason: unknown): void {
    this.#failure ??= reason;
    this.#wake();
  }

  async next(): Promise<Operation> {
    while (!this.#latest || this.#failure) {
      if (this.#failure) throw this.#failure;
      const { promise, resolve } = deferred<void>();
      this.#wake = resolve;
      await promise;
    }
    const latest = this.#latest;
    this.#latest = undefined;
    return latest;
  }
}

/** Who watches which operation. A change costs the same however many others are watched. */
export class Watchers {
  readonly #byId = new Map<string, Set<Watcher>>();
  #stopped = false;

  async with<Result>(
    id: string,
    signal: AbortSignal,
    use: (watcher: Watcher) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const watcher = new Watcher();
    if (this.#stopped) watcher.fail(brokerStopping());
    const ofId = this.#byId.get(id) ?? new Set();
    this.#byId.set(id, ofId.add(watcher));
    const release = whenAborted(signal, () => watcher.fail(signal.reason));
    try {
      return await use(watcher);
    } finally {
      ofId.delete(watcher);
      if (ofId.size === 0) this.#byId.delete(id);
      release();
    }
  }

  tell(operation: Operation): void {
    for (const watcher of this.#byId.get(operation.id) ?? []) watcher.tell(operation);
  }

  /** For a state read from the table, which the watchers may have heard of already. */
  tellIfNew(operation: Operation): void {
    for (const watcher of this.#byId.get(operation.id) ?? [])
      if (!watcher.known || !equals(OperationSchema, watcher.known, operation)) watcher.tell(operation);
  }

  /** Fails those who watch an operation that was deleted before they heard of its end. */
  tellDeleted(id: string): void {
    for (const watcher of this.#byId.get(id) ?? [])
      if (!watcher.known || !hasEnded(watcher.known)) watcher.fail(operationNotFound(id));
  }

  fail(id: string, error: Error): void {
    for (const watcher of this.#byId.get(id) ?? []) watcher.fail(error);
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  ids(): Iterable<string> {
    return this.#byId.keys();
  }

  stop(): void {
    this.#stopped = true;
    for (const watchers of this.#byId.values())
      for (const watcher of watchers) watcher.fail(brokerStopping());
  }
}
