// Reads a workflow's text as plain values, in which a number keeps every digit.
import { type Document, isAlias, isMap, isScalar, isSeq, type Pair, parseDocument, type Scalar } from "yaml";
import { isObject, type JsonObject, setOwn } from "../../../../../broker/base/json/values.js";
import { jsonProblem, parseJson, stringifyJson } from "../../../text/json.js";

export function parseYaml(text: string): Document {
  return parseDocument(text, {
    schema: "core",
    intAsBigInt: true,
    resolveKnownTags: false,
    logLevel: "error",
  });
}

/** Undefined if the text is no YAML mapping. The daemon says why. */
export function readFile(text: string): JsonObject | undefined {
  try {
    const document = parseYaml(text);
    if (document.errors.length > 0) return undefined;
    // The library refuses aliases that would expand without bound.
    document.toJS();
    const value = new YamlReader().read(document.contents) ?? {};
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** It must meet the nodes in the order of the text, since an alias means the last anchor before it. */
export class YamlReader {
  readonly anchors = new Map<string, unknown>();
  /** The value of each node that it has read. */
  readonly values = new Map<unknown, unknown>();

  read(node: unknown): unknown {
    const value = this.#valueOf(node);
    const { anchor } = (node ?? {}) as { anchor?: string };
    if (anchor) this.anchors.set(anchor, value);
    this.values.set(node, value);
    return value;
  }

  #valueOf(node: unknown): unknown {
    if (isScalar(node)) return scalarValue(node);
    if (isSeq(node)) return node.items.map((item) => this.read(item));
    if (isMap(node)) return this.#mapping(node.items);
    if (!isAlias(node)) return null;
    if (!this.anchors.has(node.source)) throw new Error(`*${node.source} names no anchor`);
    return this.anchors.get(node.source);
  }

  #mapping(pairs: readonly Pair[]): JsonObject {
    const object: JsonObject = {};
    for (const pair of pairs) {
      const value = this.read(pair.value);
      if (!isMerge(pair)) setOwn(object, keyOf(pair), value);
      else
        for (const [key, member] of mergedEntries(value))
          if (!Object.hasOwn(object, key)) setOwn(object, key, member);
    }
    return object;
  }
}

export function keyOf({ key }: Pair): string {
  if (!isScalar(key)) throw new Error("A key is no text");
  return key.source ?? String(key.value);
}

export function isMerge({ key }: Pair): boolean {
  return isScalar(key) && key.type === "PLAIN" && key.value === "<<";
}

/** What `<<` brings in. Of several mappings, the first that has a key wins. */
export function mergedEntries(sources: unknown): Map<string, unknown> {
  const entries = new Map<string, unknown>();
  for (const source of [sources].flat()) {
    if (!isObject(source)) throw new Error("Only mappings can be merged");
    for (const [key, value] of Object.entries(source)) if (!entries.has(key)) entries.set(key, value);
  }
  return entries;
}

function scalarValue({ value, source = String(value) }: Scalar): unknown {
  if (typeof value !== "number" && typeof value !== "bigint") return value;
  if (!jsonProblem(source)) return parseJson(source);
  // YAML has spellings that JSON lacks, such as 0x1F, +1 and .inf.
  return typeof value === "bigint" || Number.isFinite(value) ? parseJson(String(value)) : source;
}

/** The order of keys does not count. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isSame(item, b[index]));
  if (!isObject(a) || !isObject(b)) return stringifyJson(a) === stringifyJson(b);
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]))
  );
}
