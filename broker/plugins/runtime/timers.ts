// Timeouts that debug mode suspends. With a `suspension`, the time starts to run only once that is aborted.
import { deferred, whenAborted } from "../../base/waiting.js";

/** Gives the function that clears the timer. */
export function startTimer(
  timeoutMs: number,
  suspension: AbortSignal | undefined,
  act: () => void,
): () => void {
  let timer: NodeJS.Timeout | undefined;
  const start = (): void => {
    timer = setTimeout(act, timeoutMs);
  };
  const release = suspension && whenAborted(suspension, start);
  if (!suspension) start();
  return () => {
    release?.();
    clearTimeout(timer);
  };
}

/** Resolves to the promise's value, or to undefined if the time runs out first. */
export function withinSuspendable<Value>(
  timeoutMs: number,
  suspension: AbortSignal | undefined,
  promise: Promise<Value>,
): Promise<Value | undefined> {
  const late = deferred<undefined>();
  const clear = startTimer(timeoutMs, suspension, () => late.resolve(undefined));
  return Promise.race([promise, late.promise]).finally(clear);
}
