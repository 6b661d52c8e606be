import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { WorkflowStep } from "#gen/workflows";
import { note } from "./output.js";
import { oneLine } from "./printable.js";
import { isLiveTerminal, WRAP_OFF, WRAP_ON } from "./progress.js";

const ERASE_DOWN = "\x1b[J";
const MARKS: Readonly<Record<string, string>> = { running: "▸", succeeded: "✓", failed: "✗" };

/**
 * A run's steps on stderr. Each that ends gets a line for good. Below those, a terminal also has a
 * line for each running step, which is redrawn.
 */
export class StepBoard {
  readonly #running = new Map<string, string>();
  #drawnLines = 0;

  show(step: WorkflowStep): void {
    if (step.state === "waiting") return;
    this.clear();
    if (step.state === "running") this.#running.set(step.id, lineOf(step));
    else {
      this.#running.delete(step.id);
      note(lineOf(step));
    }
    if (!isLiveTerminal()) return;
    // The cursor cannot go back to lines that have left the screen.
    const lines = [...this.#running.values()].slice(0, Math.max(1, (process.stderr.rows || 24) - 1));
    process.stderr.write(WRAP_OFF + lines.map((line) => `${line}\n`).join("") + WRAP_ON);
    this.#drawnLines = lines.length;
  }

  /** Call it before printing anything else. */
  clear(): void {
    if (this.#drawnLines > 0) process.stderr.write(`\r\x1b[${this.#drawnLines}A${ERASE_DOWN}`);
    this.#drawnLines = 0;
  }
}

export function itemCount({ items, itemsEnded }: WorkflowStep): string {
  return items === undefined ? "" : `${itemsEnded}/${items}`;
}

export function timeTaken({
  startedAt,
  endedAt,
}: {
  startedAt?: Timestamp | undefined;
  endedAt?: Timestamp | undefined;
}): string {
  if (!startedAt || !endedAt) return "";
  const ms = timestampMs(endedAt) - timestampMs(startedAt);
  return ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`;
}

function lineOf(step: WorkflowStep): string {
  const { id, tool, state, failure } = step;
  const words = [
    `${MARKS[state] ?? "-"} ${id}`,
    tool,
    state,
    itemCount(step),
    timeTaken(step),
    failure?.message,
  ];
  return words.flatMap((word) => (word ? oneLine(word) : [])).join("  ");
}
