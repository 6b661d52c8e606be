// A memory's record as the fields of a form, and back. The daemon checks the values and fills in the defaults.
import { fromJson, type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { type MemoryRecord, MemoryRecordSchema } from "#gen/memory";
import type { MEMORY_KINDS } from "../../../../broker/base/names.js";

export type Kind = (typeof MEMORY_KINDS)[number];

export interface Field {
  /** Its place in a record, as in the daemon's violations. */
  readonly path: string;
  readonly label: string;
  /** "lines" and "tags" are lists, with an item on each line of their text. */
  readonly type: "line" | "text" | "lines" | "tags" | "decimal" | "whole" | "choice" | "time";
  readonly required?: boolean;
  /** It is part of the text by which a list shows the memory. */
  readonly isMain?: boolean;
  readonly hint?: string;
  readonly choices?: readonly string[];
}

/** The text of each field, by its path. */
export type Draft = Readonly<Record<string, string>>;

export const GOAL_STATUSES = ["active", "paused", "completed"];
const MAIN = { isMain: true, required: true };
const LINES = { type: "lines", hint: "One on each line" } as const;

export const KINDS: Readonly<Record<Kind, { readonly hint: string; readonly fields: readonly Field[] }>> = {
  note: {
    hint: "Anything worth keeping.",
    fields: [
      { path: "note/content", label: "Content", type: "text", ...MAIN },
      { path: "note/note_type", label: "Type", type: "line", hint: "Such as decision or insight" },
    ],
  },
  belief: {
    hint: "Something held to be true, with a confidence.",
    fields: [
      { path: "belief/statement", label: "Statement", type: "text", ...MAIN },
      { path: "belief/confidence", label: "Confidence", type: "decimal", hint: "From 0 to 1" },
      { path: "belief/belief_type", label: "Type", type: "line", hint: "Such as fact or preference" },
    ],
  },
  episode: {
    hint: "Something that was tried, and what came of it.",
    fields: [
      { path: "episode/objective", label: "Objective", type: "text", ...MAIN },
      { path: "episode/outcome", label: "Outcome", type: "text", isMain: true },
      { path: "episode/lessons", label: "Lessons", ...LINES },
      { path: "episode/repeat", label: "To repeat", ...LINES },
      { path: "episode/avoid", label: "To avoid", ...LINES },
    ],
  },
  goal: {
    hint: "Something to achieve. Working memory has the active ones.",
    fields: [
      { path: "goal/title", label: "Title", type: "line", ...MAIN },
      { path: "goal/description", label: "Description", type: "text", isMain: true },
      { path: "goal/priority", label: "Priority", type: "choice", choices: ["low", "medium", "high"] },
      { path: "goal/status", label: "Status", type: "choice", choices: GOAL_STATUSES },
      { path: "goal/goal_type", label: "Type", type: "line", hint: "Such as task" },
    ],
  },
  value: {
    hint: "A principle to act by.",
    fields: [
      { path: "value/name", label: "Name", type: "line", ...MAIN },
      { path: "value/statement", label: "Statement", type: "text", ...MAIN },
      { path: "value/priority", label: "Priority", type: "whole", hint: "From 0 to 100" },
    ],
  },
  relationship: {
    hint: "What is known of someone. A stack has one for each entity, and writing it again updates it.",
    fields: [
      { path: "relationship/other_entity_id", label: "Entity", type: "line", ...MAIN },
      { path: "relationship/notes", label: "Notes", type: "text", isMain: true },
      { path: "relationship/trust_level", label: "Trust level", type: "decimal", hint: "From 0 to 1" },
      { path: "relationship/entity_type", label: "Type of entity", type: "line" },
      { path: "relationship/interaction_type", label: "Type of interaction", type: "line" },
    ],
  },
  raw: {
    hint: "Text that search finds, and working memory leaves out.",
    fields: [{ path: "raw/content", label: "Content", type: "text", ...MAIN }],
  },
};

export const COMMON_FIELDS: readonly Field[] = [
  { path: "tags", label: "Tags", type: "tags", hint: "Press Enter after each" },
  { path: "context", label: "Context", type: "line", hint: "A label to filter by, such as a project" },
  { path: "thread", label: "Thread", type: "line", hint: "The conversation that it is part of" },
  { path: "occurred_at", label: "Occurred", type: "time", hint: "When it happened, if not now" },
  { path: "derived_from", label: "Derived from", type: "tags", hint: "Ids of the memories that it rests on" },
];

export function kindOf(record: MemoryRecord | undefined): Kind {
  return record?.kind.case ?? "raw";
}

export function fieldsOf(kind: Kind): Field[] {
  return [...KINDS[kind].fields, ...COMMON_FIELDS];
}

export function draftOf(record: MemoryRecord | undefined): Draft {
  if (!record) return {};
  const json = jsonOf(record);
  return Object.fromEntries(
    fieldsOf(kindOf(record)).map((field) => [field.path, textOf(field, valueAt(json, field))]),
  );
}

export function mainText(record: MemoryRecord | undefined): string {
  const draft = draftOf(record);
  return KINDS[kindOf(record)].fields.flatMap(({ isMain, path }) => (isMain && draft[path]) || []).join(": ");
}

/** The first text goes along to another kind, so that a change of mind loses no typing. */
export function withKind(draft: Draft, from: Kind, to: Kind): Draft {
  const firstText = (kind: Kind): string =>
    KINDS[kind].fields.find(({ type }) => type === "text")?.path ?? "";
  return { ...draft, [firstText(to)]: draft[firstText(from)] || (draft[firstText(to)] ?? "") };
}

/** A field that reads as it does in `original` keeps that value, which its text may hold less exactly. */
export function recordOf(kind: Kind, draft: Draft, original?: MemoryRecord): MemoryRecord {
  const [before, own] = [original && jsonOf(original), {} as JsonObject];
  const json: JsonObject = { [kind]: own };
  // An update names only what changed, or its writer would vouch for what others had said.
  const isUpdate = kind === "relationship" && original !== undefined;
  for (const field of fieldsOf(kind)) {
    const [text, old] = [draft[field.path] ?? "", before && valueAt(before, field)];
    const isSame = text === textOf(field, old);
    if (isSame && isUpdate && !field.required) continue;
    const isCleared = isUpdate && (field.type === "line" || field.type === "text");
    const value = isSame ? old : text || isCleared ? parse(field, text) : undefined;
    const [first = "", second] = field.path.split("/");
    if (value !== undefined) (second ? own : json)[second ?? first] = value;
  }
  return fromJson(MemoryRecordSchema, json);
}

function jsonOf(record: MemoryRecord): JsonObject {
  return toJson(MemoryRecordSchema, record, { useProtoFieldName: true }) as JsonObject;
}

function valueAt(json: JsonObject, { path }: Field): JsonValue | undefined {
  const [first = "", second] = path.split("/");
  return second ? (json[first] as JsonObject | undefined)?.[second] : json[first];
}

function textOf({ type }: Field, value: JsonValue | undefined): string {
  if (value === undefined) return "";
  if (type !== "time") return Array.isArray(value) ? value.join("\n") : String(value);
  const date = new Date(String(value));
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function parse({ type }: Field, text: string): JsonValue {
  if (type === "lines" || type === "tags") return text.split("\n").filter((line) => line.trim());
  if (type === "decimal" || type === "whole") return Number(text);
  return type === "time" ? new Date(text).toISOString() : text;
}
