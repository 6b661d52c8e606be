// Changes a YAML text so that it holds other values, and leaves what need not change: comments, order, anchors.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  Pair,
  Scalar,
  visit,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { isObject, type JsonObject } from "../../../../../broker/base/json/values.js";
import { ExactNumber, stringifyJson } from "../../../text/json.js";
import { isMerge, isSame, keyOf, mergedEntries, parseYaml, YamlReader } from "./yaml-reader.js";

/** `text` must be one that `readFile` can read. Reading the result gives `file`. */
export function writeFile(text: string, file: JsonObject): string {
  const document = parseYaml(text);
  const reader = new YamlReader();
  if (isSame(reader.read(document.contents) ?? {}, file)) return text;
  const print = printerLike(text);
  const before = print(document);
  document.contents = new Writer(reader.values).write(document.contents, file);
  const after = print(document);
  const respaced = withSpacingOf(text, before, after);
  if (respaced === after) return after;
  const reread = parseYaml(respaced);
  return reread.errors.length === 0 && isSame(new YamlReader().read(reread.contents), file)
    ? respaced
    : after;
}

function printerLike(text: string): (document: Document) => string {
  const indent = /^\w+:[ ]*\n( +)[^\s#]/m.exec(text)?.[1]?.length ?? 2;
  const indentSeq = !/^- /m.test(text);
  return (document) => {
    // A number is written as it was spelled, and not as the double that it was read into.
    document.schema.tags = document.schema.tags.map((tag) =>
      !tag.collection && /:(int|float)$/.test(tag.tag)
        ? { ...tag, stringify: ({ source, value }: Scalar) => source ?? String(value) }
        : tag,
    );
    return document.toString({ indent, indentSeq, lineWidth: 0, doubleQuotedAsJSON: true });
  };
}

/** The library spaces every line in its own way. Those that the edit left alone get their spacing back. */
function withSpacingOf(original: string, before: string, after: string): string {
  const squeezed = (line: string): string => line.replace(/(\S)\s+/g, "$1");
  const originals = new Map(original.split("\n").map((line) => [squeezed(line), line]));
  const untouched = new Set(before.split("\n"));
  return after
    .split("\n")
    .map((line) => (untouched.has(line) && originals.get(squeezed(line))) || line)
    .join("\n");
}

/** It goes through the nodes in the order of the text, so it knows what each alias would stand for by then. */
class Writer {
  readonly #anchors = new Map<string, unknown>();
  readonly #oldValues: ReadonlyMap<unknown, unknown>;

  constructor(oldValues: ReadonlyMap<unknown, unknown>) {
    this.#oldValues = oldValues;
  }

  write(node: unknown, value: unknown): Node {
    if (!isNode(node)) return nodeOf(value);
    if (isMap(node) && isObject(value)) this.#mapping(node, value);
    else if (isSeq(node) && Array.isArray(value)) this.#list(node, value);
    else if (!this.#holds(node, value)) return replacing(node, value);
    if (node.anchor) this.#anchors.set(node.anchor, value);
    return node;
  }

  #holds(node: Node, value: unknown): boolean {
    if (isAlias(node)) return this.#anchors.has(node.source) && isSame(this.#anchors.get(node.source), value);
    return isScalar(node) && isSame(this.#oldValues.get(node), value);
  }

  #mapping(map: YAMLMap, object: JsonObject): void {
    if (map.items.length === 0 && Object.keys(object).length > 0) map.flow = false;
    let inherited = new Map<string, unknown>();
    let orphans: string[] = [];
    const pairs: Pair[] = [];
    for (const pair of map.items) {
      const merged = isMerge(pair) ? this.#merged(pair, object) : undefined;
      if (merged) inherited = merged;
      else if (!isMerge(pair) && Object.hasOwn(object, keyOf(pair)))
        pair.value = this.write(pair.value, object[keyOf(pair)]);
      else {
        // A field is often emptied only to be typed again, so the comments of its key stay.
        orphans.push(...commentsIn(pair.key), ...commentsIn(pair.value));
        continue;
      }
      const key = pair.key as Scalar;
      key.commentBefore = joined([...orphans, key.commentBefore]);
      orphans = [];
      pairs.push(pair);
    }
    map.comment = joined([...orphans, map.comment]);

    const own = new Map(pairs.filter((pair) => !isMerge(pair)).map((pair) => [keyOf(pair), pair]));
    const addedBefore = new Map<Pair, Pair[]>();
    let added: Pair[] = [];
    for (const [key, value] of Object.entries(object)) {
      const pair = own.get(key);
      if (pair) {
        addedBefore.set(pair, added);
        added = [];
      } else if (!inherited.has(key) || !isSame(inherited.get(key), value)) added.push(pairOf(key, value));
    }
    map.items = [...pairs.flatMap((pair) => [...(addedBefore.get(pair) ?? []), pair]), ...added];
  }

  /** What a `<<` brings in now, or undefined if it has to go, since that is lost or has a key too many. */
  #merged(pair: Pair, object: JsonObject): Map<string, unknown> | undefined {
    const nodes = isSeq(pair.value) ? pair.value.items : [pair.value];
    const sources = nodes.map((node) =>
      isAlias(node) ? this.#anchors.get(node.source) : this.#oldValues.get(node),
    );
    if (!sources.every(isObject)) return undefined;
    const entries = mergedEntries(sources);
    if (![...entries.keys()].every((key) => Object.hasOwn(object, key))) return undefined;
    for (const [index, node] of nodes.entries()) this.write(node, sources[index]);
    return entries;
  }

  #list(list: YAMLSeq, values: readonly unknown[]): void {
    if (list.items.length === 0 && values.some(isObject)) list.flow = false;
    const isSpaced = list.items.length > 1 && (list.items.at(-1) as Node).spaceBefore;
    const places = matchItems(
      list.items.map((item) => this.#oldValues.get(item)),
      values,
    );
    list.items = values.map((value, index) => {
      const place = places[index];
      const node = this.write(place === undefined ? undefined : list.items[place], value);
      if (index === 0 && place !== 0) node.spaceBefore = false;
      else if (place === undefined) node.spaceBefore = isSpaced;
      return node;
    });
  }
}

/** For each new item, the place of the old one that it continues, whose comments it keeps. */
function matchItems(old: readonly unknown[], next: readonly unknown[]): (number | undefined)[] {
  const places: (number | undefined)[] = next.map(() => undefined);
  const free = new Set(old.keys());
  const identities: ((item: unknown, index: number) => unknown)[] = [
    (item, index) => `${index} ${stringifyJson(item)}`,
    (item) => stringifyJson(item),
    (item) => (isObject(item) ? item.id : undefined),
    () => "whichever is left",
  ];
  for (const identity of identities) {
    const candidates = new Map<unknown, number[]>();
    for (const place of [...free].reverse()) {
      const key = identity(old[place], place);
      if (key !== undefined && !candidates.get(key)?.push(place)) candidates.set(key, [place]);
    }
    for (const [index, item] of next.entries()) {
      places[index] ??= candidates.get(identity(item, index))?.pop();
      free.delete(places[index] ?? -1);
    }
  }
  return places;
}

function replacing(old: Node, value: unknown): Node {
  const node = nodeOf(value);
  const { commentBefore, spaceBefore } = old;
  const isQuoted = isScalar(old) && old.type?.startsWith("QUOTE");
  if (isQuoted && isScalar(node) && typeof value === "string" && !value.includes("\n"))
    node.type ??= old.type;
  const comments = commentsIn(old).slice(commentBefore ? 1 : 0);
  // Only a single value has room for a comment after it, and only for one line.
  if (isScalar(node) && comments.length === 1 && !comments[0]?.includes("\n"))
    return Object.assign(node, { spaceBefore, commentBefore, comment: comments[0] });
  return Object.assign(node, { spaceBefore, commentBefore: joined([commentBefore, ...comments]) });
}

function nodeOf(value: unknown): Node {
  if (Array.isArray(value)) {
    const flow = value.every((item) => typeof item === "string" && /^[\w.-]+$/.test(item));
    return Object.assign(new YAMLSeq(), { items: value.map(nodeOf), flow });
  }
  if (isObject(value))
    return Object.assign(new YAMLMap(), {
      items: Object.entries(value).map(([key, member]) => pairOf(key, member)),
    });
  if (value instanceof ExactNumber)
    return Object.assign(new Scalar(Number(value.literal)), { source: value.literal });
  const scalar = new Scalar(value);
  // Other styles of writing a text cannot hold all of these.
  if (typeof value === "string" && /^\s|\s\n|[^\S\n]$|[^\S \n]|[^\P{C}\n]/u.test(value))
    scalar.type = "QUOTE_DOUBLE";
  return scalar;
}

function pairOf(key: string, value: unknown): Pair {
  const scalar = new Scalar(key);
  if (!/^[\w$][\w$.-]*$/.test(key)) scalar.type = "QUOTE_DOUBLE";
  return new Pair(scalar, nodeOf(value));
}

function commentsIn(root: unknown): string[] {
  const comments: string[] = [];
  if (isNode(root))
    visit(root, {
      Node(_, { commentBefore, comment }) {
        for (const each of [commentBefore, comment]) if (each) comments.push(each);
      },
    });
  return comments;
}

function joined(comments: readonly (string | null | undefined)[]): string | undefined {
  return comments.filter(Boolean).join("\n") || undefined;
}
