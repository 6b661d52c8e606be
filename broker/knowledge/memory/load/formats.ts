import { type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { type Memory, MemoryRecordSchema } from "#gen/memory";
import { unicodeEscape } from "../../../base/controls.js";
import { mainText } from "../../../base/memory-text.js";
import type { Recalled } from "../recall.js";
import type { MissingPart, PluginPart } from "./sections.js";
import { fitsTokens, MAX_TOKEN_LENGTH } from "./tokens.js";

/** A memory as it is shown, which may be shortened. */
interface Entry {
  readonly memory: Memory;
  /** The date of its last write, in UTC. */
  readonly date: string;
  /** The record's fields by their names in the proto, main text first. */
  readonly fields: JsonObject;
  readonly shortened: boolean;
}

/** What is said beside a memory. */
interface Remarks {
  /** How many identical memories it stands for. */
  readonly count: number;
  readonly disputes: readonly { readonly id: string; readonly source: string; readonly content: string }[];
}

const MIN_TEXT_LENGTH = 16;
const DISPUTE_LENGTH = 200;

export function remarksOn({ copies, corrections }: Recalled): Remarks {
  const disputes = corrections.map(({ memory: { id, source, record } }) => ({
    id,
    source,
    content: String(cut(record ? mainText(record) : "", DISPUTE_LENGTH)),
  }));
  return { count: copies.length, disputes };
}

/** Writes the memory, cutting its longest texts and lists until it takes at most `maxTokens`. */
export async function renderWithin(
  memory: Memory,
  maxTokens: number,
  write: (entry: Entry) => string,
): Promise<string> {
  const time = memory.updatedAt ?? memory.createdAt;
  const date = time ? timestampDate(time).toISOString().replace(/T.*/, "") : "";
  const fields = fieldsOf(memory);
  const maxLength = maxTokens * MAX_TOKEN_LENGTH;
  let text = write({ memory, date, fields, shortened: false });
  for (let length = maxLength; length >= MIN_TEXT_LENGTH; length = Math.floor(length * 0.75)) {
    if (await fitsTokens(text, maxTokens)) break;
    const kept = Object.entries(fields).map(([name, value]) => [name, cut(value, length)]);
    text = write({ memory, date, fields: Object.fromEntries(kept), shortened: true });
  }
  return text;
}

function fieldsOf({ record }: Memory): JsonObject {
  if (!record?.kind.case) return {};
  const json = toJson(MemoryRecordSchema, record, { useProtoFieldName: true }) as JsonObject;
  const { [record.kind.case]: own, derived_from: _derivedFrom, supersedes: _supersedes, ...common } = json;
  return { ...(own as JsonObject), ...common };
}

function cut(value: JsonValue, length: number): JsonValue {
  if (Array.isArray(value)) return value.slice(0, length / MIN_TEXT_LENGTH).map((item) => cut(item, length));
  if (typeof value !== "string" || value.length <= length) return value;
  // The cut must not split a surrogate pair.
  return `${value.slice(0, length).replace(/\p{Surrogate}$/u, "")}…`;
}

export interface BudgetUsage {
  readonly budget: number;
  readonly usedTokens: number;
  /** The sections that have more memories than fit. */
  readonly more: readonly string[];
  readonly missingCount: number;
  /** As many of the missing parts as there is room to name. */
  readonly missing: readonly MissingPart[];
}

interface RenderedSection {
  readonly name: string;
  readonly items: readonly string[];
}

/** An item adds its own tokens to the document, and one for what separates it from the next. */
export interface Renderer {
  entry(entry: Entry, remarks: Remarks): string;
  part(part: PluginPart): string;
  /** The text that comes before a section's first item. */
  heading(name: string): string;
  document(sections: readonly RenderedSection[], usage: BudgetUsage): string;
}

/** What breaks a line, or moves or reorders text on a screen. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu;

export const JSON_RENDERER: Renderer = {
  entry({ memory: { id, source, contributors }, date, fields, shortened }, { count, disputes }) {
    const shared = contributors.length > 1 ? { contributors } : {};
    const remarks = {
      count: count > 1 ? count : undefined,
      disputed_by: disputes.length > 0 ? disputes : undefined,
    };
    const entry = { id, source, ...shared, date, ...fields, ...remarks, shortened: shortened || undefined };
    return JSON.stringify(entry).replace(CONTROLS, unicodeEscape);
  },
  part: ({ plugin, json }) => `"${plugin}":${json.replace(CONTROLS, unicodeEscape)}`,
  heading: () => "",
  document(sections, { budget, usedTokens, more, missingCount, missing }) {
    const members = sections.map(({ name, items }) =>
      name === "plugins" ? `"${name}":{${items.join(",")}}` : `"${name}":[${items.join(",")}]`,
    );
    const reasons = Object.fromEntries(missing.map(({ plugin, reason }) => [plugin, reason]));
    const usage = { budget, used: usedTokens, more, parts_left_out: missingCount, reasons };
    return `{${members.join(",")},"usage":${JSON.stringify(usage)}}\n`;
  },
};

/** Each item is one line that begins with its source, so that no text can pass for a heading or another item. */
export const MARKDOWN_RENDERER: Renderer = {
  entry({ memory: { source, contributors }, date, fields, shortened }, { count, disputes }) {
    const sources = contributors.length > 0 ? contributors.join(", ") : source;
    const [main, ...rest] = Object.entries(fields).filter(([name, value]) => IMPLIED[name] !== value);
    const details = rest.map(([name, value]) => `${name.replaceAll("_", " ")}: ${inline(value)}`);
    const corrections = disputes.map((it) => `disputed by ${it.source}: ${inline(it.content)}`);
    const text = [inline(main?.[1] ?? ""), ...details, ...corrections].join(" | ");
    const marks = [
      count > 1 && `${count} times`,
      disputes.length > 0 && "disputed",
      shortened && "shortened",
    ];
    return `- [${[sources, date, ...marks].filter(Boolean).join(", ")}] ${text}`;
  },
  part: ({ plugin, json }) =>
    `- [plugin:${plugin}] \`${json.replace(CONTROLS, unicodeEscape).replaceAll("`", unicodeEscape)}\``,
  heading: (name) => `\n## ${name.charAt(0).toUpperCase()}${name.slice(1)}\n\n`,
  document(sections, { budget, usedTokens, more, missingCount, missing }) {
    const blocks = sections
      .filter(({ items }) => items.length > 0)
      .map(({ name, items }) => `${this.heading(name)}${items.join("\n")}\n`);
    const reasons = missing.map(({ plugin, reason }) => `, ${plugin} (${reason})`).join("");
    const usage = [
      `Used ${usedTokens} of ${budget} tokens.`,
      more.length > 0 && `No room for more ${more.join(", ")}.`,
      missingCount > 0 && `Plugins' parts left out: ${missingCount}${reasons}.`,
    ];
    return `# Working memory\n${blocks.join("")}\n${usage.filter(Boolean).join(" ")}\n`;
  },
};

/** Values that would tell a reader nothing. */
const IMPLIED: Readonly<Record<string, JsonValue>> = {
  belief_type: "fact",
  goal_type: "task",
  note_type: "note",
  status: "active",
};

function inline(value: JsonValue): string {
  const text = Array.isArray(value) ? value.join("; ") : String(value);
  return text.replace(CONTROLS, " ").replace(/[\\[\]<|`]/g, "\\$&");
}
