// The calls made from this tab. They outlive their page, so that one can leave it, as to approve the call.
import { useSyncExternalStore } from "react";
import { type Progress, ToolService } from "#gen/tools";
import { fromFailure, TenonError } from "#sdk/errors";
import { stream } from "../../api/client.js";
import { onSessionChange, sessionState } from "../../api/session.js";

export interface ToolCall {
  readonly tool: string;
  readonly inputJson: string;
  /** Absent means the active stack. */
  readonly stackId: string | undefined;
}

export type Ending = { readonly durationMs: number } & (
  | { readonly outputJson: string; readonly error?: undefined }
  | { readonly error: TenonError }
);

export interface Run extends ToolCall {
  readonly number: number;
  readonly startedAtMs: number;
  readonly progress?: Progress;
  /** The latest messages of its progress. */
  readonly messages: readonly string[];
  /** Absent while it runs. */
  readonly end?: Ending;
  cancel(): void;
}

/** Each holds one of the browser's six connections to the daemon, and the screens need the others. */
export const MAX_RUNNING = 2;
const MAX_KEPT = 20;
const MAX_MESSAGES = 100;
const PROGRESS_EVERY_MS = 100;

/** The newest first. */
let runs: readonly Run[] = [];
let lastNumber = 0;
const listeners = new Set<() => void>();

function publish(next: readonly Run[]): void {
  runs = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useRuns(): readonly Run[] {
  return useSyncExternalStore(subscribe, () => runs);
}

export async function startRun(request: ToolCall): Promise<void> {
  const cancelled = new AbortController();
  const number = ++lastNumber;
  const began = performance.now();
  let run: Run = {
    ...request,
    number,
    startedAtMs: Date.now(),
    messages: [],
    cancel: () => cancelled.abort(),
  };
  publish([run, ...runs].filter(({ end }, index) => index < MAX_KEPT || !end));

  let timer: ReturnType<typeof setTimeout> | undefined;
  const show = (): void => {
    clearTimeout(timer);
    timer = undefined;
    publish(runs.map((each) => (each.number === number ? run : each)));
  };
  try {
    let outputJson = "";
    for await (const { body } of stream(ToolService.method.streamTool, request, cancelled)) {
      if (body.case === "failure") throw fromFailure(body.value);
      if (body.case === "outputJson") outputJson = body.value;
      if (body.case !== "progress") continue;
      run = withProgress(run, body.value);
      timer ??= setTimeout(show, PROGRESS_EVERY_MS);
    }
    run = { ...run, end: { outputJson, durationMs: performance.now() - began } };
  } catch (thrown) {
    run = { ...run, end: { error: TenonError.from(thrown), durationMs: performance.now() - began } };
  }
  show();
}

function withProgress(run: Run, progress: Progress): Run {
  const isNew = progress.message !== "" && progress.message !== run.messages.at(-1);
  const messages = isNew ? [...run.messages, progress.message].slice(-MAX_MESSAGES) : run.messages;
  return { ...run, progress, messages };
}

// Closing the tab would cancel what runs.
addEventListener("beforeunload", (event) => {
  if (runs.some(({ end }) => !end)) event.preventDefault();
});

// Whoever signs in next must not see these.
let { identity: holder } = sessionState();
onSessionChange(() => {
  const { identity } = sessionState();
  if (identity?.principal !== holder?.principal || identity?.tokenId !== holder?.tokenId) {
    for (const run of runs) run.cancel();
    publish([]);
  }
  holder = identity;
});
