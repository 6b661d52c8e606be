// The search terms of each kind of item. A write and a migration that reindexes both make them here.
import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { MemoryRecord } from "#gen/memory";
import { parseExact } from "../../base/json/exact.js";
import { isObject } from "../../base/json/values.js";
import { searchableText } from "../../base/memory-text.js";
import { occurredTerms, writtenTerms } from "./dates.js";
import { documentTerms } from "./words.js";

/** Returns the terms of each memory's texts, tags and date. */
export async function memoryTerms(
  memories: readonly { readonly record: MemoryRecord; readonly createdAtMs: number }[],
): Promise<string[]> {
  const words = await documentTerms(memories.map(({ record }) => searchableText(record)));
  return memories.map(({ record: { occurredAt }, createdAtMs }, index) => {
    const date = occurredAt ? occurredTerms(timestampMs(occurredAt)) : writtenTerms(createdAtMs);
    return [words[index], ...date].join(" ");
  });
}

const BROKEN_WORD = /(?<![\p{L}\p{M}])([\p{L}\p{M}]{1,60})[-\u2010]\n *([\p{L}\p{M}]+)/gu;

/**
 * Returns each chunk's search terms. A word with a hyphen at the end of a line is indexed both whole and in
 * halves, since nothing tells "ware-house" from "well-known".
 */
export function chunkTerms(texts: readonly string[]): Promise<string[]> {
  return documentTerms(texts.map((text) => text.replace(BROKEN_WORD, "$1 $2 $1$2")));
}

/** Returns a node's searchable text: its label, and the strings and numbers in its properties. */
export function nodeText(label: string, propertiesJson: string): string {
  return [label, ...leaves(parseExact(propertiesJson))].join("\n");
}

function leaves(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) return Object.values(value).flatMap(leaves);
  return value === null || typeof value === "boolean" ? [] : [String(value)];
}
