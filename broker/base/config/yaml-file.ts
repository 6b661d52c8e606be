import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  Schema,
  type Tags,
  visit,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { spend } from "../step-budget.js";
import { invalidFile, readTextFile } from "./text-file.js";
import { findProblems, type YamlPath } from "./yaml-problems.js";
import { valuesOf } from "./yaml-values.js";

const MAX_PROBLEMS = 10;
const STEPS_PER_CHARACTER = 30;
/** Under the library's own `merge` option, the key "<<" would be written back without its quotes, as a merge key. */
const MERGE_TAGS = new Schema({ schema: "core", merge: true }).tags
  .filter(({ tag }) => tag.endsWith(":merge"))
  .map((tag) => ({ ...tag, identify: (value: unknown) => typeof value === "symbol" }));

export interface FileProblem {
  readonly path: YamlPath;
  readonly line: number;
  readonly message: string;
}

/** Its message has the first few problems, a line each. An editor wants them all, as data. */
export class InvalidYaml extends TenonError {
  readonly problems: readonly FileProblem[];

  constructor(fileName: string, problems: readonly FileProblem[]) {
    const lines = tidied(problems).map(({ line, message }) => `${fileName}:${line}: ${message}`);
    super(Code.InvalidArgument, [...new Set(lines)].slice(0, MAX_PROBLEMS).join("\n"), {
      reason: "INVALID_FILE",
    });
    this.problems = problems;
  }
}

/** By line, and each once. */
export function tidied(problems: readonly FileProblem[]): FileProblem[] {
  const unique = new Map(problems.map((it) => [`${it.line} ${it.path} ${it.message}`, it]));
  return [...unique.values()].sort((a, b) => a.line - b.line);
}

/** A well-formed YAML file that knows the line of everything in it. */
export class YamlFile {
  readonly document: Document;
  readonly #lines = new LineCounter();

  static read(path: string): YamlFile {
    return new YamlFile(path, readTextFile(path));
  }

  constructor(
    readonly path: string,
    readonly text: string,
  ) {
    spend(text.length * STEPS_PER_CHARACTER);
    this.document = parseDocument(text.replace(/\r\n?/g, "\n"), {
      lineCounter: this.#lines,
      prettyErrors: false,
      intAsBigInt: true,
      uniqueKeys: (a, b) =>
        isScalar(a) && isScalar(b) && a.source === b.source && isMergeKey(a) === isMergeKey(b),
      schema: "core",
      resolveKnownTags: false,
      logLevel: "error",
      customTags: (tags) => [...keepSpelling(tags), ...MERGE_TAGS],
    });
    const [fault] = [...this.document.errors, ...this.document.warnings];
    if (fault) throw this.#errorAtOffset(fault.pos[0], this.#explain(fault));
    this.#checkNodes();
  }

  /** The file's data. Where the schema names no type, numbers are as `parseExact` gives them. */
  values<T>(schema: object): T {
    let value: unknown;
    try {
      value = valuesOf(this.document, schema);
    } catch (error) {
      throw invalidFile(`${this.path}: ${messageOf(error)}`);
    }
    const problems = findProblems(value, schema).map((it) => ({ ...it, line: this.lineOf(it.path) }));
    if (problems.length > 0) throw new InvalidYaml(this.path, problems);
    return value as T;
  }

  /** The line of a key or list item, or else of the nearest thing around it that the file has. */
  lineOf(path: YamlPath): number {
    let node: unknown = this.document.contents;
    let offset = startOf(node) ?? 0;
    for (const key of path) {
      const pair = isMap(node) ? findPair(node, String(key)) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      offset = startOf(pair?.key ?? node) ?? offset;
    }
    return this.#lineAt(offset);
  }

  /** An error for a fault that no schema can find. */
  errorAt(path: YamlPath, message: string): TenonError {
    return invalidFile(`${this.path}:${this.lineOf(path)}: ${message}`);
  }

  #checkNodes(): void {
    const refuse = (node: unknown, message: string): never => {
      throw this.#errorAtOffset(startOf(node) ?? 0, message);
    };
    visit(this.document, {
      Pair: (_, { key }) => {
        if (!isScalar(key)) refuse(key, "a key must be text; quote a value that begins with {{");
      },
      Alias: (_, alias, ancestors) => {
        // An alias is looked for in the whole document, and may stand for most of it.
        spend(this.text.length * STEPS_PER_CHARACTER);
        const target = alias.resolve(this.document);
        if (!target) refuse(alias, `*${alias.source} names no anchor; quote a value that begins with *`);
        else if (ancestors.includes(target)) refuse(alias, `*${alias.source} contains itself`);
      },
    });
    // This comes second, when every alias is known to have a target.
    const resolved = (node: unknown): unknown => {
      if (!isAlias(node)) return node;
      spend(this.text.length * STEPS_PER_CHARACTER);
      return node.resolve(this.document);
    };
    visit(this.document, {
      Pair: (_, pair) => {
        if (!isMerge(pair)) return;
        const source = resolved(pair.value);
        if (!(isSeq(source) ? source.items.map(resolved) : [source]).every(isMap))
          refuse(pair.key, "<< takes a mapping or a list of mappings, as in <<: *base");
      },
    });
  }

  #explain({ code, message, pos }: YAMLError): string {
    if (this.text.split(/\r\n?|\n/)[this.#lineAt(pos[0]) - 1]?.includes("\u00a0")) {
      return `${message}; this line has a no-break space, which YAML does not take for a space`;
    }
    if (/^\s*```/.test(this.text)) return "the file begins with a Markdown fence; remove the ``` lines";
    if (code === "MULTIPLE_DOCS") return "a second document begins here, and the file may hold only one";
    if (code === "DUPLICATE_KEY") return "this key is given twice";
    const mayNeedQuotes =
      /^(Block scalar header|Not a YAML token|Nested mappings|Plain value|Unresolved tag)/;
    return mayNeedQuotes.test(message) ? `${message}; a value here may need quotes` : message;
  }

  #errorAtOffset(offset: number, message: string): TenonError {
    return new InvalidYaml(this.path, [{ path: [], line: this.#lineAt(offset), message }]);
  }

  #lineAt(offset: number): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }
}

/** Keys are compared as they were typed, so that 007 is not 7. */
export function findPair(map: YAMLMap, key: string): Pair | undefined {
  return map.items.find((pair) => isScalar(pair.key) && (pair.key.source ?? pair.key.value) === key);
}

/** Whether it is `<<: *base`. In quotes, `<<` is a key like any other. */
export function isMerge({ key }: Pair): boolean {
  return isMergeKey(key);
}

function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.type === "PLAIN" && key.source === "<<";
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? (node as Node).range?.[0] : undefined;
}

/** Makes numbers be written back as they were typed, not as the doubles that they were read into. */
function keepSpelling(tags: Tags): Tags {
  return tags.map((tag) =>
    typeof tag === "object" && !tag.collection && /:(int|float)$/.test(tag.tag)
      ? { ...tag, stringify: ({ source, value }) => source ?? String(value) }
      : tag,
  );
}
