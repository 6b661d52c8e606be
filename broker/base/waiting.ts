/** Resolves to the promise's value, or to undefined if that takes longer than the timeout. */
export async function within<Value>(timeoutMs: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), timeoutMs);
  });
  try {
    return await Promise.race([promise, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves to the promise's value, or rejects if the signal is aborted first, by default with its reason. */
export function unlessAborted<Value>(
  signal: AbortSignal,
  promise: Promise<Value>,
  errorFor?: (signal: AbortSignal) => unknown,
): Promise<Value> {
  return new Promise((resolve, reject) => {
    const release = whenAborted(signal, () => reject(errorFor ? errorFor(signal) : signal.reason));
    // Every request with a token comes this way, and `finally` would cost three more promises.
    promise.then(
      (value) => {
        release();
        resolve(value);
      },
      (error: unknown) => {
        release();
        reject(error);
      },
    );
  });
}

/** One of a ring of acts. A token's signal gains and loses two with each request, which in a Set costs far more. */
class Act {
  previous: Act = this;
  next: Act = this;

  constructor(readonly run: () => void) {}

  addBefore(other: Act): void {
    this.previous = other.previous;
    this.next = other;
    other.previous.next = this;
    other.previous = this;
  }

  remove(): void {
    this.previous.next = this.next;
    this.next.previous = this.previous;
    this.previous = this.next = this;
  }
}

/** Each signal gets one listener, since adding one takes as long as the signal has listeners. */
const ringsBySignal = new WeakMap<AbortSignal, Act>();

/**
 * Calls `run` when the signal is aborted, or at once if it already is. Returns the function that stops
 * listening.
 */
export function whenAborted(signal: AbortSignal, run: () => void): () => void {
  if (signal.aborted) {
    run();
    return () => {};
  }
  const act = new Act(run);
  act.addBefore(ringsBySignal.get(signal) ?? listenTo(signal));
  return () => act.remove();
}

function listenTo(signal: AbortSignal): Act {
  const ring = new Act(() => {});
  ringsBySignal.set(signal, ring);
  signal.addEventListener("abort", () => {
    for (let act = ring.next; act !== ring; act = ring.next) {
      act.remove();
      act.run();
    }
  });
  return ring;
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => whenAborted(signal, resolve));
}

/** Runs tasks one after another, in the order given. */
export class Sequence {
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;

  /** Whether a new task would have to wait. */
  get isBusy(): boolean {
    return this.#unfinished > 0;
  }

  run<Value>(task: () => Promise<Value>): Promise<Value> {
    this.#unfinished++;
    const result = this.#last.then(task).finally(() => this.#unfinished--);
    this.#last = result.catch(() => {});
    return result;
  }
}

/** Promise.withResolvers, which Node 20 lacks. */
export function deferred<Value>(): { promise: Promise<Value>; resolve: (value: Value) => void } {
  let resolve: (value: Value) => void = () => {};
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** `then` for a value that is seldom a promise, and that must cost none when it is not. */
export function andThen<Value, Result>(
  value: Value | Promise<Value>,
  next: (value: Value) => Result | Promise<Result>,
): Result | Promise<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
