import type {
  DescMessage,
  DescMethodServerStreaming,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";
import { Code, TenonError } from "#sdk/errors";
import { stream } from "./client.js";
import { requestKey } from "./queries.js";
import { useSession } from "./session.js";

export interface StreamOptions<Input extends DescMessage, Output extends DescMessage> {
  /** `isFirst` marks the first message of each connection, with which a stream may repeat what it sent before. */
  onMessage(message: MessageShape<Output>, isFirst: boolean): void;
  /** Fields that are laid over the input at each connection, such as the cursor to go on from. */
  resume?(): Partial<MessageInitShape<Input>>;
  /** True for a stream that has said all there is, and so is not opened again when it ends. */
  isComplete?(): boolean;
  readonly enabled?: boolean;
}

export interface StreamState {
  /** "waiting" is while it is not enabled, the tab is hidden, or it is to be opened again. */
  readonly status: "open" | "waiting" | "ended" | "failed";
  readonly error?: TenonError;
}

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 10_000;
const PASSING = [Code.Unavailable, Code.Cancelled, Code.ResourceExhausted, Code.Unauthenticated];

/**
 * Follows a stream that only reads, and opens it again when it breaks or its input changes. A browser has six
 * connections to an origin for all its tabs together, so a hidden tab gives its streams up.
 */
export function useStream<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodServerStreaming<Input, Output>,
  input: MessageInitShape<Input>,
  { onMessage, resume, isComplete, enabled = true }: StreamOptions<Input, Output>,
): StreamState {
  const isShown = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  const { isAway } = useSession();
  const isActive = enabled && isShown && !isAway;
  const key = requestKey(method.input, input);
  const [state, setState] = useState<StreamState>({ status: "waiting" });
  const open = useEffectEvent((signal: AbortSignal) =>
    stream(method, { ...input, ...resume?.() }, { signal }),
  );
  const deliver = useEffectEvent(onMessage);
  const isDone = useEffectEvent(() => isComplete?.() ?? false);

  // The stream is opened again for another method or input.
  useEffect(() => {
    if (!isActive) return undefined;
    const left = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const follow = async (retryMs: number): Promise<void> => {
      let error: TenonError | undefined;
      const openedAt = performance.now();
      setState({ status: "open" });
      try {
        let isFirst = true;
        for await (const message of open(left.signal)) {
          if (left.signal.aborted) return;
          deliver(message, isFirst);
          isFirst = false;
        }
      } catch (thrown) {
        error = TenonError.from(thrown);
      }
      if (left.signal.aborted) return;
      if (error && !PASSING.includes(error.code)) return setState({ status: "failed", error });
      setState({ status: "waiting", error });
      const delayMs = performance.now() - openedAt > LAST_RETRY_MS ? FIRST_RETRY_MS : retryMs;
      // By then React has rendered the last message, so `isComplete` may go by state.
      timer = setTimeout(
        () => (isDone() ? setState({ status: "ended" }) : void follow(Math.min(delayMs * 2, LAST_RETRY_MS))),
        delayMs,
      );
    };
    void follow(FIRST_RETRY_MS);
    return () => {
      left.abort();
      clearTimeout(timer);
      setState({ status: "waiting" });
    };
  }, [method, key, isActive]);

  return state;
}

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}
