import { posix } from "node:path";
import { Environment, EvaluationError, type ParseResult } from "@marcbachmann/cel-js";
import { messageOf } from "#sdk/errors";
import { badExpression } from "../errors.js";
import { isWithin } from "../paths.js";
import { requireThread, spend } from "../step-budget.js";
import { REPLACED, registerFunctions, SUFFIX } from "./cel-functions.js";
import { runMetered } from "./cel-metering.js";
import {
  applyEdits,
  numberEdits,
  type Path,
  pathOf,
  pathsIn,
  type Requirement,
  renamingEdits,
  requirementOf,
} from "./cel-syntax.js";
import { follow, leadsNowhere, type Scope } from "./scope.js";

const STEPS_TO_PARSE = 500;
const STEPS_PER_CHARACTER = 30;

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

const ENVIRONMENTS = {
  step: environment("inputs", "steps"),
  loop: environment("inputs", "steps", "item", "index"),
  trigger: environment("event"),
  rule: environment("input", "tool", "caller", "chain", "trust").registerFunction(
    "within(string, string): bool",
    within,
  ),
  anywhere: environment("inputs", "steps", "item", "index", "event"),
};

/** Where an expression stands, which decides the variables that it has. */
export type Place = keyof typeof ENVIRONMENTS;

/** Both are resolved as text. A relative path is within nothing, since only its tool knows where it starts. */
function within(path: string, folder: string): boolean {
  spend(path.length + folder.length);
  return (
    posix.isAbsolute(path) &&
    !path.includes("\0") &&
    isWithin(posix.resolve("/", folder), posix.resolve(path))
  );
}

function environment(...variables: string[]): Environment {
  const cel = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  for (const name of variables) cel.registerVariable(name, "dyn");
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (a: number | bigint, b: number | bigint): number => apply(Number(a), Number(b));
    cel.registerOperator(`int ${operator} double: double`, mixed);
    cel.registerOperator(`double ${operator} int: double`, mixed);
  }
  return registerFunctions(cel).registerOperator("double % double", (a: number, b: number) => a % b);
}

/** A checked CEL expression over a run's JSON values. */
export class Expression {
  readonly source: string;
  readonly paths: readonly Path[];
  readonly #cel: Environment;
  readonly #program: ParseResult;
  /** Set when the expression is nothing but a path. */
  readonly #onlyPath: Path | undefined;

  /** Throws what is wrong with the source. */
  constructor(source: string, place: Place) {
    this.source = source.trim();
    this.#cel = ENVIRONMENTS[place];
    try {
      const { ast } = this.#parse(this.source);
      const edits = [...numberEdits(ast, this.source), ...renamingEdits(ast, this.source, REPLACED, SUFFIX)];
      this.#program = this.#parse(applyEdits(this.source, edits));
      const { error } = this.#program.check();
      if (error) throw error;
    } catch (error) {
      const summary = summaryOf(error).replaceAll(SUFFIX, "");
      throw new Error(`${this.source}: ${summary}${hintFor(summary, place)}`);
    }
    const { ast } = this.#program;
    const whole = pathOf(ast);
    this.paths = pathsIn(ast);
    this.#onlyPath = whole?.isLiteral ? whole : undefined;
  }

  /** What has to hold for it to be true, if its form tells. */
  get requirement(): Requirement | undefined {
    return requirementOf(this.#program.ast);
  }

  evaluate(scope: Scope): unknown {
    if (this.#onlyPath) return follow(this.#onlyPath.keys, scope);
    try {
      return scope.values.toJson(this.#run(scope));
    } catch (error) {
      if (error instanceof RangeError) requireThread();
      const node = error instanceof EvaluationError ? error.node : undefined;
      const isMissing = node && /^No such key/.test(summaryOf(error));
      const cause = isMissing ? `${node.input.slice(node.start, node.end)} is missing` : summaryOf(error);
      throw badExpression(`${this.source}: ${cause.replaceAll(SUFFIX, "")}`);
    }
  }

  #run(scope: Scope): unknown {
    const blanks = this.paths.filter(({ keys }) => leadsNowhere(keys, scope)).map(({ blank }) => blank);
    const program =
      blanks.length > 0 ? this.#parse(applyEdits(this.#program.ast.input, blanks)) : this.#program;
    const context = Object.fromEntries(
      Object.entries(scope.variables).map(([name, value]) => [name, scope.values.toCel(value)]),
    );
    return runMetered(program, context);
  }

  #parse(source: string): ParseResult {
    spend(STEPS_TO_PARSE + source.length * STEPS_PER_CHARACTER);
    return this.#cel.parse(source);
  }
}

function hintFor(summary: string, place: Place): string {
  if (place === "rule")
    return /variable: \w+$/.test(summary) ? "; a rule has input, tool, caller, chain and trust" : "";
  if (place === "trigger") return /variable: \w+$/.test(summary) ? "; a trigger has only `event`" : "";
  if (/variable: event$/.test(summary))
    return ", which only a trigger has; pass it on in the trigger's input";
  return /variable: (item|index)$/.test(summary) ? ", which only the input of a for_each step has" : "";
}

/** The library's `message` goes on to draw the source over several lines. */
function summaryOf(error: unknown): string {
  return messageOf(error).replace(/\n\n>[\s\S]*/, "");
}
