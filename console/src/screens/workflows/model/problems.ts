// Finds the place on the page for each problem that the daemon reports.
import { isNode } from "yaml";
import type { Violation } from "#sdk/errors";
import { fromPointer, toPointer } from "../../../../../broker/base/json/values.js";
import type { Path } from "./file.js";
import { parseYaml } from "./yaml-reader.js";

export interface Problem {
  readonly message: string;
  readonly path: string;
  readonly line: number;
}

/** A step's index, or another part of the workflow that has a panel. */
export type Part = number | "settings" | "start" | "output";

const PARTS = new Map<string, Part>([
  ["name", "settings"],
  ["description", "settings"],
  ["input_schema", "start"],
  ["on", "start"],
  ["output", "output"],
]);

export function partOf({ path }: Problem): Part | undefined {
  const [section = "", index] = fromPointer(path);
  return section === "steps" && index !== undefined ? Number(index) : PARTS.get(section);
}

/** The problems at or below a path, with pointers from there. */
export function violationsAt(problems: readonly Problem[], at: Path): Violation[] {
  const prefix = toPointer(at);
  return problems
    .filter(({ path }) => path === prefix || path.startsWith(`${prefix}/`))
    .map(({ path, message }) => ({
      path: path.slice(prefix.length),
      // Beside its field, a message need not name the tool and the field.
      message: message.replace(/^bad input for \S+: (\/\S*:? )?/, ""),
    }));
}

export function errorAt(problems: readonly Problem[], at: Path): string | undefined {
  const messages = violationsAt(problems, at).map(({ message }) => message);
  return messages.join("; ") || undefined;
}

/** The offsets of a line's text, without its indentation. Lines count from 1. */
export function rangeOfLine(text: string, line: number): { from: number; to: number } {
  const lines = text.split("\n", Math.max(line, 1));
  const to = lines.join("\n").length;
  return { from: to - (lines.at(-1) ?? "").trimStart().length, to };
}

/** The offsets of a step in the text. */
export function rangeOfStep(text: string, index: number): { from: number; to: number } | undefined {
  const node = parseYaml(text).getIn(["steps", index], true);
  if (!isNode(node) || !node.range) return undefined;
  const [from, end] = node.range;
  return { from, to: text.slice(0, end).trimEnd().length };
}
