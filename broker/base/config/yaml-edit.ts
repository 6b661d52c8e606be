import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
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
} from "yaml";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../errors.js";
import { findPair, isMerge, YamlFile } from "./yaml-file.js";

/** The file with a JSON value put at `path`, or with that key and any section that it empties deleted. */
export function withValue(file: YamlFile, path: readonly string[], valueJson: string | undefined): YamlFile {
  const document = file.document.clone();
  if (sharesNodes(document.contents, path)) {
    expandAliases(document);
    visit(document, { Map: (_, map) => expandMerge(map) });
  }
  const root = asMap(document.contents);
  document.contents = root;
  if (valueJson === undefined) remove(root, path);
  else put(root, path, nodeOf(valueJson));
  const text = root.items.length > 0 ? document.toString({ lineWidth: 0 }) : onlyComments(document, root);
  return new YamlFile(file.path, file.text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
}

/** Replaces the file in one step. A link stays a link, and the mode is kept. */
export function save({ path, text }: YamlFile): void {
  const exists = existsSync(path);
  const target = exists ? realpathSync(path) : path;
  const draft = `${target}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(draft, text, { mode: exists ? statSync(target).mode : 0o600, flush: true });
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw brokerError("FILE_NOT_WRITABLE", `cannot write ${path}: ${messageOf(error)}`);
  }
}

function put(map: YAMLMap, [key = "", ...rest]: readonly string[], value: Node): void {
  let pair = findPair(map, key);
  if (!pair) {
    pair = new Pair(nodeOf(JSON.stringify(key)));
    map.flow &&= map.items.length > 0;
    map.items.push(pair);
  }
  if (rest.length === 0) {
    pair.value = withCommentsOf(pair.value, value);
    return;
  }
  const section = asMap(pair.value);
  pair.value = section;
  put(section, rest, value);
}

function remove(map: YAMLMap, [key = "", ...rest]: readonly string[]): void {
  const pair = findPair(map, key);
  if (!pair) return;
  if (rest.length > 0) {
    if (!isMap(pair.value)) return;
    remove(pair.value, rest);
    if (pair.value.items.length > 0) return;
  }
  const index = map.items.indexOf(pair);
  map.items.splice(index, 1);
  // The lines around a key may be about anything, such as a setting that is commented out.
  const comments = [isNode(pair.key) ? pair.key.commentBefore : undefined];
  if (isMap(pair.value)) comments.push(pair.value.commentBefore, pair.value.comment);
  const next = map.items[index]?.key;
  if (isNode(next)) next.commentBefore = joinComments([...comments, next.commentBefore]);
  else map.comment = joinComments([...comments, map.comment]);
}

function asMap(node: unknown): YAMLMap {
  if (isMap(node)) return node;
  const map = new YAMLMap();
  if (isNode(node)) map.commentBefore = joinComments([node.commentBefore, node.comment]);
  return map;
}

function withCommentsOf(old: unknown, node: Node): Node {
  return isNode(old) ? Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore }) : node;
}

/** JSON is YAML already, so its numbers keep their digits. Only the style changes. */
function nodeOf(json: string): Node {
  const { document } = new YamlFile("the value", json);
  visit(document, {
    Collection(_, node) {
      node.flow = false;
    },
    Scalar(_, node) {
      if (typeof node.value === "string" && /^\w[\w ./-]*$/.test(node.value)) delete node.type;
    },
  });
  return document.contents ?? new Scalar(null);
}

/** Whether an edit at the path would, through an anchor, also change another place, or miss a merged key. */
function sharesNodes(node: unknown, [key, ...rest]: readonly string[]): boolean {
  if (!isNode(node)) return false;
  if (key !== undefined) {
    if (isMap(node) && node.items.some(isMerge)) return true;
    return isShared(node) || (isMap(node) && sharesNodes(findPair(node, key)?.value, rest));
  }
  let shared = false;
  visit(node, {
    Node(_, inner) {
      shared ||= isShared(inner);
    },
  });
  return shared;
}

function isShared(node: Node): boolean {
  return isAlias(node) || node.anchor !== undefined;
}

function expandAliases(document: Document): void {
  visit(document, {
    Alias(_, alias) {
      const copy = alias.resolve(document)?.clone();
      if (!isNode(copy)) return undefined;
      if (!isAlias(copy)) delete copy.anchor;
      return withCommentsOf(alias, copy);
    },
  });
}

/** Writes out the keys that `<<` brings in. The aliases must have been expanded. */
function expandMerge(map: YAMLMap): void {
  const merge = map.items.find(isMerge);
  if (!merge) return;
  let index = map.items.indexOf(merge);
  map.items.splice(index, 1);
  for (const source of (isSeq(merge.value) ? merge.value.items : [merge.value]).filter(isMap)) {
    expandMerge(source);
    for (const pair of source.items) {
      if (isScalar(pair.key) && !findPair(map, pair.key.source ?? "")) map.items.splice(index++, 0, pair);
    }
  }
}

function onlyComments(document: Document, root: YAMLMap): string {
  const comments = joinComments([document.commentBefore, root.commentBefore, root.comment, document.comment]);
  return comments ? `${comments.replace(/^(?=.)/gm, "#")}\n` : "";
}

function joinComments(comments: (string | null | undefined)[]): string | null {
  return comments.filter(Boolean).join("\n") || null;
}
