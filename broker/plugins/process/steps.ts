import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { unlessAborted, within } from "../../base/waiting.js";
import type { Command } from "../manifest/manifest.js";
import type { Children, SpawnOptions } from "./children.js";
import { RecentOutput } from "./output.js";

/** Long work that reports its progress and can be cancelled. */
export interface Task {
  readonly signal: AbortSignal;
  progress(line: string): void;
}

export interface StepDeps {
  readonly children: Children;
  readonly limits: Limits;
}

interface Step extends Omit<SpawnOptions, "onLines"> {
  /** The subject of a sentence about the step, such as "The build". */
  readonly label: string;
  readonly command: Command;
}

/** Runs a build, a download or an install to its end, with its output as progress. */
export async function runStep(
  { label, command, ...options }: Step,
  task: Task,
  { children, limits }: StepDeps,
): Promise<void> {
  task.signal.throwIfAborted();
  const output = new RecentOutput();
  const child = await children.spawn(command, {
    ...options,
    onLines(_stream, lines) {
      const texts = lines.map((line) => line.text);
      output.add(texts);
      for (const text of texts) task.progress(text);
    },
  });
  const exit = await within(limits.buildTimeoutMs, unlessAborted(task.signal, child.exited)).finally(
    child.stop,
  );
  if (exit?.succeeded) return;
  const how = exit?.how ?? `did not end within ${limits.buildTimeoutMs} ms (limits.build_timeout)`;
  throw brokerError("BUILD_FAILED", `${label} ${how}. ${output.describe()}`);
}
