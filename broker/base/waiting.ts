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

/** Each signal gets one listener, since adding one takes as long as the signal has listeners. */
const actsBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `act` when the signal is aborted, or at once if it already is. Returns the function that stops
 * listening.
 */
export function whenAborted(signal: AbortSignal, act: () => void): () => void {
  if (signal.aborted) {
    act();
    return () => {};
  }
  const acts = actsBySignal.get(signal) ?? listenTo(signal);
  acts.add(act);
  return () => void acts.delete(act);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const acts = new Set<() => void>();
  actsBySignal.set(signal, acts);
  signal.addEventListener("abort", () => {
    for (const act of acts) act();
    acts.clear();
  });
  return acts;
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
