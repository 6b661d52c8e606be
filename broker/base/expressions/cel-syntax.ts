import type { ASTNode } from "@marcbachmann/cel-js";

export type Key = string | number;

/** Text to put in place of a part of an expression. */
interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** A variable, and the selections that follow it, such as `steps.pages[0].body`. */
export interface Path {
  /** The variable's name, and the keys up to the first that is computed. */
  readonly keys: readonly [string, ...Key[]];
  readonly isLiteral: boolean;
  /** Makes it null, or its `has()` false. */
  readonly blank: Edit;
}

/** The value at the path has to be this text, or a list that has it. */
export interface Requirement {
  readonly keys: Path["keys"];
  readonly text: string;
  readonly operator: "==" | "in";
}

/** Finds a `path == 'text'` or `'text' in path` without which the node is false. */
export function requirementOf(node: ASTNode): Requirement | undefined {
  if (node.op === "&&") return requirementOf(node.args[0]) ?? requirementOf(node.args[1]);
  if (node.op !== "==" && node.op !== "in") return undefined;
  const [left, right] = node.args;
  const [literal, other] = node.op === "==" && right.op === "value" ? [right, left] : [left, right];
  const [text, path] = [literalKey(literal), pathOf(other)];
  return typeof text === "string" && path?.isLiteral
    ? { keys: path.keys, text, operator: node.op }
    : undefined;
}

function childrenOf({ op, args }: ASTNode): ASTNode[] {
  if (op === "value") return [];
  return [args as unknown].flat(3).filter((arg): arg is ASTNode => typeof arg === "object");
}

function nodesOf(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

/** The path that is all of this node, if it is one. */
export function pathOf(node: ASTNode): Path | undefined {
  const blank = { start: node.start, end: node.end, text: "dyn(null)" };
  if (node.op === "id") return { keys: [node.args], isLiteral: true, blank };
  if (node.op !== "." && node.op !== "[]") return undefined;
  const base = pathOf(node.args[0]);
  if (!base) return undefined;
  const key = node.op === "." ? node.args[1] : literalKey(node.args[1]);
  if (key === undefined || !base.isLiteral) return { keys: base.keys, isLiteral: false, blank };
  return { keys: [...base.keys, key], isLiteral: true, blank };
}

/** Outer paths come before the ones in their brackets. */
export function pathsIn(node: ASTNode): Path[] {
  const tested = node.op === "call" && node.args[0] === "has" ? node.args[1][0] : undefined;
  const path = pathOf(tested ?? node);
  if (!path) return childrenOf(node).flatMap(pathsIn);
  const blank = tested ? { start: node.start, end: node.end, text: "false" } : path.blank;
  return [{ ...path, blank }, ...subscriptsOf(tested ?? node).flatMap(pathsIn)];
}

/** JSON has one kind of number and CEL two. These edits hide that: 1 equals 1.0, and 7 / 2 is 3.5. */
export function numberEdits(root: ASTNode, source: string): Edit[] {
  return nodesOf(root).flatMap((node): Edit[] => {
    const { start, end } = node;
    if (node.op === "value" && typeof node.args === "number") {
      return [{ start, end, text: `dyn(${source.slice(start, end)})` }];
    }
    if (node.op !== "/") return [];
    const slash = source.indexOf("/", node.args[0].end);
    return [{ start: slash, end: slash + 1, text: "* dyn(1.0) /" }];
  });
}

/** Puts a suffix on the name in each call of these functions. */
export function renamingEdits(
  root: ASTNode,
  source: string,
  names: ReadonlySet<string>,
  suffix: string,
): Edit[] {
  return nodesOf(root).flatMap((node): Edit[] => {
    if ((node.op !== "call" && node.op !== "rcall") || !names.has(node.args[0])) return [];
    const name = node.args[0];
    const start = source.indexOf(name, node.op === "rcall" ? node.args[1].end : node.start);
    return [{ start, end: start + name.length, text: name + suffix }];
  });
}

/** An edit inside another is dropped. */
export function applyEdits(source: string, edits: readonly Edit[]): string {
  let result = "";
  let position = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    if (start < position) continue;
    result += source.slice(position, start) + text;
    position = end;
  }
  return result + source.slice(position);
}

function literalKey(node: ASTNode): Key | undefined {
  if (node.op !== "value") return undefined;
  if (typeof node.args === "bigint") return Number(node.args);
  return typeof node.args === "string" ? node.args : undefined;
}

function subscriptsOf(node: ASTNode): ASTNode[] {
  if (node.op === "[]") return [...subscriptsOf(node.args[0]), node.args[1]];
  return node.op === "." ? subscriptsOf(node.args[0]) : [];
}
