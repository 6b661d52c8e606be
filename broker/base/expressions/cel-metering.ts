import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { CHARACTERS_PER_STEP, isInline, requireThread, spend } from "../step-budget.js";

// The library has no limit on the cost of an evaluation. But it gets every operand from its evaluator's `run`,
// before it does anything with it, so that is where an expression is made to spend.

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
  tryEval(node: ASTNode, context: unknown): unknown;
}

const STEPS_PER_NODE = 4;
/** An error that `||` or `exists` passes over has had its stack and its message made. */
const STEPS_PER_ERROR = 1000;
const BYTES_PER_ITEM = 8;
/** The most bytes that these functions allocate for a character. Any other takes no more than four. */
const BYTES_PER_CHARACTER: ReadonlyMap<string, number> = new Map([
  ["split", 16],
  ["json", 32],
]);
/** These parse, so their operands' size says little. */
const UNPREDICTABLE = new Set(["duration", "json"]);
/** At worst, these compare each place of one text with all of another. */
const SEARCHES = new Set(["contains", "indexOf", "lastIndexOf", "split"]);
const COMPARISONS = new Set(["==", "!=", "in"]);

/** The node whose operands are being evaluated, and the operand that it got last. */
let operation: ASTNode | undefined;
let lastOperand: unknown;

meter(evaluatorPrototype());

/** Runs a parsed expression, which spends steps as it goes. */
export function runMetered(
  program: { ast: ASTNode } & ((context: object) => unknown),
  context: object,
): unknown {
  operation = program.ast;
  try {
    return program(context);
  } finally {
    operation = undefined;
    lastOperand = undefined;
  }
}

function meter(prototype: Evaluator): void {
  const { run, tryEval } = prototype;
  prototype.run = function (node, context) {
    const outer = operation;
    const sibling = lastOperand;
    operation = node;
    lastOperand = undefined;
    let value: unknown;
    try {
      value = run.call(this, node, context);
    } finally {
      operation = outer;
    }
    lastOperand = value;
    spend(STEPS_PER_NODE);
    if (outer) spendOnOperand(outer, value, sibling);
    return value;
  };
  prototype.tryEval = function (node, context) {
    const value = tryEval.call(this, node, context);
    if (value instanceof Error) spend(STEPS_PER_ERROR);
    return value;
  };
}

/** Pays for what the operation is about to do with the value, and with the operand that came before it. */
function spendOnOperand({ op, args }: ASTNode, value: unknown, sibling: unknown): void {
  const name = op === "call" || op === "rcall" ? args[0] : op;
  if (UNPREDICTABLE.has(name)) requireThread();
  if (COMPARISONS.has(name)) {
    if (isInline()) spendOnAll(value);
  } else if (name === "join") spendOnJoin(value, sibling);
  else if (typeof value === "string" || value instanceof Uint8Array) {
    spend(value.length / CHARACTERS_PER_STEP, value.length * (BYTES_PER_CHARACTER.get(name) ?? 4));
    if (name === "split") spend(value.length);
    if (SEARCHES.has(name) && typeof sibling === "string") spend((value.length * sibling.length) / 64);
  } else if (name === "+" && Array.isArray(value)) spend(value.length, 2 * BYTES_PER_ITEM * value.length);
}

/** The library evaluates the separator first, but either order is paid for. */
function spendOnJoin(value: unknown, sibling: unknown): void {
  const list = [value, sibling].find(Array.isArray) ?? [];
  const separator = [value, sibling].find((operand) => typeof operand === "string") ?? "";
  let length = separator.length * list.length;
  for (const item of list) if (typeof item === "string") length += item.length;
  spend(list.length + length / CHARACTERS_PER_STEP, 2 * length);
}

function spendOnAll(value: unknown): void {
  const isText = typeof value === "string" || value instanceof Uint8Array;
  spend(STEPS_PER_NODE + (isText ? value.length / CHARACTERS_PER_STEP : 0));
  if (isText || typeof value !== "object" || value === null) return;
  for (const member of value instanceof Map ? value.values() : Object.values(value)) spendOnAll(member);
}

/** The evaluator is not exported, but it is shown to a macro. */
function evaluatorPrototype(): Evaluator {
  let prototype: Evaluator | undefined;
  const probe = {
    typeCheck: (checker: { getType(name: string): unknown }) => checker.getType("bool"),
    evaluate(evaluator: Evaluator): boolean {
      prototype = Object.getPrototypeOf(evaluator);
      return true;
    },
  };
  new Environment().registerFunction("probe(ast): bool", () => probe).evaluate("probe(0)");
  if (!prototype?.run || !prototype.tryEval) throw new Error("This version of cel-js cannot be metered");
  return prototype;
}
