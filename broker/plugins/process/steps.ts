import type { Limits } from "../../base/config/limits.js";
import { unlessAborted, within } from "../../base/waiting.js";
import { startFailure } from "../errors.js";
import type { Command } from "../manifest/manifest.js";
import type { Confinement } from "../sandbox/bubblewrap.js";
import type { Children } from "./children.js";
import { RecentOutput } from "./output.js";

/** Long work that somebody watches, and may give up on. */
export interface Task {
  readonly signal: AbortSignal;
  progress(line: string): void;
}

interface Step {
  /** Such as "The build". */
  readonly label: string;
  readonly command: Command;
  readonly dir: string;
  readonly env: NodeJS.ProcessEnv;
  readonly confinement?: Confinement | undefined;
}

/** Runs a build, a download or an install to its end, with its output as progress. */
export async function runStep(
  { label, command, dir, env, confinement }: Step,
  task: Task,
  { children, limits }: { children: Children; limits: Limits },
): Promise<void> {
  task.signal.throwIfAborted();
  const output = new RecentOutput();
  const child = await children.spawn(command, {
    dir,
    env,
    confinement,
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
  throw startFailure(`${label} ${how}. ${output.describe()}`, "BUILD_FAILED");
}
