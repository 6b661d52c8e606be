import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { type ReactNode, useSyncExternalStore } from "react";
import { formatDateTime, formatRelative } from "../text/format.js";

const TICK_MS = 5000;
const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;

/** One timer serves every time on the page. */
function onTick(listener: () => void): () => void {
  listeners.add(listener);
  timer ??= setInterval(() => {
    for (const each of listeners) each();
  }, TICK_MS);
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

interface TimeProps {
  /** A number is epoch milliseconds. */
  readonly value: Timestamp | number | undefined;
  /** The date and time, in place of how long ago it was. */
  readonly absolute?: boolean;
}

export function Time({ value, absolute }: TimeProps): ReactNode {
  useSyncExternalStore(onTick, () => Math.floor(Date.now() / TICK_MS));
  if (value === undefined) return null;
  const ms = typeof value === "number" ? value : timestampMs(value);
  const [exact, relative] = [formatDateTime(ms), formatRelative(ms, Date.now())];
  return (
    <time dateTime={new Date(ms).toJSON()} title={absolute ? relative : exact}>
      {absolute ? exact : relative}
    </time>
  );
}
