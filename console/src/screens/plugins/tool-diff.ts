// What differs between a tool's pinned definition and its present one, value by value.
import { isObject, listOf, toPointer } from "../../../../broker/base/json/values.js";
import { jsonProblem, parseJson, stringifyJson } from "../../text/json.js";

export interface Difference {
  /** Such as ["input_schema", "properties", "path", "description"]. */
  readonly path: readonly string[];
  /** Undefined where the definition has no such value. */
  readonly before: string | undefined;
  readonly after: string | undefined;
}

interface Leaf {
  readonly path: readonly string[];
  readonly value: unknown;
}

/** What lies deeper is compared as one value. */
const MAX_DEPTH = 16;

/** `pinnedJson` is empty for a new tool. */
export function differences(pinnedJson: string, presentJson: string): Difference[] {
  const [before, after] = [leavesOf(pinnedJson), leavesOf(presentJson)];
  return [...new Map([...after, ...before])].flatMap(([pointer, { path }]) => {
    const values = [before.get(pointer)?.value, after.get(pointer)?.value];
    // Text is shown without its quotes, unless that would make "1" look like 1.
    const isText = values.every((value) => value === undefined || typeof value === "string");
    const [was, is] = values.map((value) =>
      value === undefined ? undefined : isText ? String(value) : stringifyJson(value),
    );
    return was === is ? [] : [{ path, before: was, after: is }];
  });
}

function leavesOf(definitionJson: string): Map<string, Leaf> {
  const leaves = new Map<string, Leaf>();
  const visit = (value: unknown, path: readonly string[]): void => {
    // A list of plain values, such as `required`, reads best as a whole.
    const members = isObject(value) || listOf(value).some(isObject) ? Object.entries(value as object) : [];
    if (members.length === 0 || path.length === MAX_DEPTH) leaves.set(toPointer(path), { path, value });
    else for (const [key, member] of members) visit(member, [...path, key]);
  };
  for (const [field, value] of Object.entries(parseJson(definitionJson || "{}") as object)) {
    if (field.endsWith("_json")) visit(unpack(value), [field.slice(0, -"_json".length)]);
    else visit(value, [field]);
  }
  return leaves;
}

/** Schemas and examples are JSON text within the definition. */
function unpack(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unpack);
  return typeof value === "string" && !jsonProblem(value) ? parseJson(value) : value;
}

export interface Edit {
  readonly start: string;
  readonly removed: string;
  readonly added: string;
  readonly end: string;
}

/** The words at both ends that two texts share, and what each has between them. */
export function editOf(before: string, after: string): Edit {
  const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return {
    start: old.slice(0, head).join(""),
    removed: old.slice(head, old.length - tail).join(""),
    added: now.slice(head, now.length - tail).join(""),
    end: old.slice(old.length - tail).join(""),
  };
}
