import { messageOf } from "#sdk/errors";
import { durationMs } from "../../base/config/formats.js";
import { type FileProblem, InvalidYaml, tidied, YamlFile } from "../../base/config/yaml-file.js";
import type { YamlPath } from "../../base/config/yaml-problems.js";
import { brokerError, hasReason, tooLarge } from "../../base/errors.js";
import type { Place } from "../../base/expressions/expression.js";
import { stringifyWithin } from "../../base/json/bounded.js";
import { toPointer } from "../../base/json/values.js";
import { didYouMean } from "../../base/nearest.js";
import { type Schema, VALIDATE_SCHEMA } from "../../base/schemas/schema.js";
import type { Task } from "../../base/workers/task.js";
import { isLongerThan } from "../../tools/payload.js";
import { findCycle } from "./dependencies.js";
import { FILE_SCHEMA, MAX_SOURCE_BYTES, type StepEntry, type WorkflowFile } from "./format.js";
import { hasOpenHost } from "./secret-marks.js";
import { asCondition, compileTemplate, type Template, type TemplateText } from "./template.js";
import { readTriggers, type Trigger } from "./trigger-definition.js";

export interface Source {
  /** It is only for messages. */
  readonly fileName: string;
  readonly yaml: string;
}

/** A workflow that is sound in itself, as plain data. Whether its tools exist is for `faultsOfTools` to say. */
export interface Definition extends Source {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: Schema;
  /** By id, in the file's order. */
  readonly steps: ReadonlyMap<string, Step>;
  readonly output: TemplateText;
  readonly triggers: readonly Trigger[];
  /** Of the secrets that its steps use. */
  readonly secretKeys: readonly string[];
}

export interface Step {
  readonly id: string;
  readonly position: number;
  readonly line: number;
  readonly entry: Omit<StepEntry, "input" | "if" | "for_each" | "depends_on">;
  /** The steps that it refers to or names in `depends_on`. */
  readonly needs: ReadonlySet<string>;
  readonly condition: TemplateText | undefined;
  readonly items: TemplateText | undefined;
  readonly input: TemplateText;
  readonly timeoutMs: number | undefined;
  readonly secretKeys: readonly string[];
  /** It has a secret, and a URL whose host is not written in the file. */
  readonly mayLeakSecret: boolean;
}

export interface Fault {
  readonly path: YamlPath;
  readonly message: string;
}

export interface Problem {
  readonly message: string;
  /** A JSON Pointer. */
  readonly path: string;
  readonly line: number;
  readonly stepId: string;
}

/** What an editor is told of a file. The definition is absent if its keys are wrong, and cannot be run if it has problems. */
export interface Inspection {
  readonly definition: Definition | undefined;
  readonly problems: Problem[];
}

const MAX_LISTED_PROBLEMS = 100;
/** A message may quote any amount of the file. */
const MAX_MESSAGE_LENGTH = 2000;
/** Aliases can make the values of a file far longer than the file. */
const MAX_EXPANDED_LENGTH = 16 * MAX_SOURCE_BYTES;
const YAML_LENGTH_PER_ALLOWANCE = 16 * 1024;

export const READ_WORKFLOW: Task<Source, Definition> = {
  at: ["jobs/workflows/definition", "READ_WORKFLOW"],
  run(source) {
    const reader = new Reader(open(source));
    const definition = reader.read();
    if (reader.problems.length > 0) throw new InvalidYaml(source.fileName, reader.problems);
    return definition;
  },
  allowance: ({ yaml }) => 4 + yaml.length / YAML_LENGTH_PER_ALLOWANCE,
  overLimit: notRead,
};

/** Throws the faults with their lines. The file is parsed again for that, since keeping it takes much memory. */
export const REPORT_FAULTS: Task<Source & { readonly faults: readonly Fault[] }, void> = {
  at: ["jobs/workflows/definition", "REPORT_FAULTS"],
  run({ fileName, yaml, faults }) {
    const file = new YamlFile(fileName, yaml);
    throw new InvalidYaml(fileName, withLines(file, faults));
  },
  allowance: READ_WORKFLOW.allowance,
  overLimit: notRead,
};

/** As READ_WORKFLOW, but what is wrong with the file is part of the result. */
export const INSPECT_WORKFLOW: Task<Source, Inspection> = {
  at: ["jobs/workflows/definition", "INSPECT_WORKFLOW"],
  run(source) {
    let file: YamlFile | undefined;
    try {
      file = open(source);
      const reader = new Reader(file);
      const definition = reader.read();
      return { definition, problems: listed(file, reader.problems) };
    } catch (error) {
      if (!hasReason(error, "INVALID_FILE")) throw error;
      const found =
        error instanceof InvalidYaml ? error.problems : [{ path: [], line: 1, message: messageOf(error) }];
      return { definition: undefined, problems: listed(file, found) };
    }
  },
  allowance: READ_WORKFLOW.allowance,
  overLimit: notRead,
};

/** As REPORT_FAULTS, but it gives them. */
export const LOCATE_FAULTS: Task<Source & { readonly faults: readonly Fault[] }, Problem[]> = {
  at: ["jobs/workflows/definition", "LOCATE_FAULTS"],
  run({ fileName, yaml, faults }) {
    const file = new YamlFile(fileName, yaml);
    return listed(file, withLines(file, faults));
  },
  allowance: READ_WORKFLOW.allowance,
  overLimit: notRead,
};

function open({ fileName, yaml }: Source): YamlFile {
  if (isLongerThan(MAX_SOURCE_BYTES, yaml)) {
    throw tooLarge(`${fileName} is longer than the ${MAX_SOURCE_BYTES} bytes that a workflow may have`);
  }
  return new YamlFile(fileName, yaml);
}

function withLines(file: YamlFile, faults: readonly Fault[]): FileProblem[] {
  return faults.map((fault) => ({ ...fault, line: file.lineOf(fault.path) }));
}

function listed(file: YamlFile | undefined, problems: readonly FileProblem[]): Problem[] {
  return tidied(problems)
    .slice(0, MAX_LISTED_PROBLEMS)
    .map(({ path, line, message }) => {
      const [section, position] = path;
      const id =
        section === "steps" && position !== undefined && file?.document.getIn(["steps", position, "id"]);
      return {
        message: message.slice(0, MAX_MESSAGE_LENGTH),
        path: toPointer(path),
        line,
        stepId: typeof id === "string" ? id.slice(0, MAX_MESSAGE_LENGTH) : "",
      };
    });
}

function notRead(limit: string, { fileName }: Source): never {
  throw brokerError("INVALID_FILE", `${fileName} could not be read within ${limit}`);
}

class Reader {
  readonly #file: YamlFile;
  readonly #values: WorkflowFile;
  readonly #ids: ReadonlySet<string>;
  readonly problems: FileProblem[] = [];
  #expandedLength = 0;

  constructor(file: YamlFile) {
    this.#file = file;
    this.#values = file.values<WorkflowFile>(FILE_SCHEMA);
    this.#ids = new Set(this.#values.steps.map(({ id }) => id));
  }

  read(): Definition {
    const { name, description = "", input_schema, output } = this.#values;
    const steps = new Map<string, Step>();
    for (const [position, entry] of this.#values.steps.entries()) {
      if (steps.has(entry.id)) this.#fault(["steps", position, "id"], `two steps have the id "${entry.id}"`);
      steps.set(entry.id, this.#step(entry, position));
    }
    const cycle = findCycle(steps);
    if (cycle?.[0]) {
      const ids = cycle.map(({ id }) => id).join(" -> ");
      this.#fault(["steps", cycle[0].position], `these steps wait for each other: ${ids}`);
    }
    const last = `{{ steps["${this.#values.steps.at(-1)?.id}"] }}`;
    return {
      fileName: this.#file.path,
      yaml: this.#file.text,
      name,
      description,
      inputSchema: this.#schema({ json: input_schema ? this.#json(input_schema) : "" }),
      steps,
      output: this.#template(output ?? last, ["output"], "step", new Set()).text,
      triggers: readTriggers(this.#values.on ?? [], {
        template: (value, at) => this.#template(value, at, "trigger", new Set()),
        fault: (path, message) => this.#fault(path, message),
      }),
      secretKeys: [...new Set([...steps.values()].flatMap((step) => step.secretKeys))],
    };
  }

  #step(given: StepEntry, position: number): Step {
    const { depends_on = [], if: test, for_each: list, input = {}, ...entry } = given;
    const needs = new Set<string>();
    const at = (...path: YamlPath): YamlPath => ["steps", position, ...path];
    for (const [index, id] of [depends_on].flat().entries()) {
      this.#need(id, at("depends_on", index), needs);
    }
    const { text, compiled } = this.#template(
      input,
      at("input"),
      list === undefined ? "step" : "loop",
      needs,
    );
    const secretKeys = [...new Set(compiled.secrets.map(({ key }) => key))];
    return {
      id: entry.id,
      position,
      line: this.#file.lineOf(at()),
      entry,
      needs,
      condition:
        test === undefined ? undefined : this.#template(asCondition(test), at("if"), "step", needs).text,
      items: list === undefined ? undefined : this.#template(list, at("for_each"), "step", needs).text,
      input: text,
      secretKeys,
      mayLeakSecret: secretKeys.length > 0 && compiled.holes.some(({ path }) => hasOpenHost(input, path)),
      timeoutMs: entry.timeout === undefined ? undefined : durationMs(entry.timeout),
    };
  }

  /** Adds the steps that it refers to to `needs`. */
  #template(
    value: unknown,
    at: YamlPath,
    place: Place,
    needs: Set<string>,
  ): { text: TemplateText; compiled: Template } {
    const json = this.#json(value);
    const steps = new Set<string>();
    let readsInputs = false;
    const template = compileTemplate(value, {
      place,
      onFault: (path, message) => this.#fault([...at, ...path], message),
    });
    for (const { path, expression } of template.holes) {
      for (const [root, id] of expression.paths.map(({ keys }) => keys)) {
        readsInputs ||= root === "inputs";
        if (root !== "steps") continue;
        if (id !== undefined) this.#need(String(id), [...at, ...path], steps);
        else this.#fault([...at, ...path], `${expression.source}: name one step, as in steps.ID`);
      }
    }
    for (const id of steps) needs.add(id);
    return { text: { json, readsInputs, steps: [...steps] }, compiled: template };
  }

  #json(value: unknown): string {
    const json = stringifyWithin(value, MAX_EXPANDED_LENGTH - this.#expandedLength);
    if (json === undefined) {
      throw tooLarge(
        `${this.#file.path} is longer than ${MAX_EXPANDED_LENGTH} characters with its aliases written out`,
      );
    }
    this.#expandedLength += json.length;
    return json;
  }

  #need(id: string, at: YamlPath, needs: Set<string>): void {
    if (this.#ids.has(id)) needs.add(id);
    else this.#fault(at, `there is no step "${id}"${didYouMean(id, this.#ids)}`);
  }

  #schema(schema: Schema): Schema {
    try {
      VALIDATE_SCHEMA.run(schema);
    } catch (error) {
      this.#fault(["input_schema"], `input_schema: ${messageOf(error)}`);
    }
    return schema;
  }

  #fault(path: YamlPath, message: string): void {
    this.problems.push({ path, line: this.#file.lineOf(path), message });
  }
}
