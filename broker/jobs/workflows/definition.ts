import { messageOf } from "#sdk/errors";
import { durationMs } from "../../base/config/formats.js";
import { YamlFile } from "../../base/config/yaml-file.js";
import type { YamlPath } from "../../base/config/yaml-problems.js";
import { tooLarge } from "../../base/errors.js";
import { stringifyExact } from "../../base/json/exact.js";
import { didYouMean } from "../../base/nearest.js";
import { compileSchema, type Schema } from "../../base/schemas/schema.js";
import { isLongerThan } from "../../tools/payload.js";
import { findCycle } from "./dependencies.js";
import { Problems } from "./errors.js";
import { FILE_SCHEMA, MAX_SOURCE_BYTES, type StepEntry, type WorkflowFile } from "./format.js";
import { compileTemplate, type Template } from "./template.js";

/** A workflow that is sound in itself. Whether its tools exist is for `checkTools` to say. */
export interface Definition {
  readonly file: YamlFile;
  readonly name: string;
  readonly description: string;
  /** Empty when any object will do. */
  readonly inputSchemaJson: string;
  readonly inputSchema: Schema;
  /** By id, in the file's order. */
  readonly steps: ReadonlyMap<string, Step>;
  readonly output: Template | undefined;
}

export interface Step {
  readonly id: string;
  readonly position: number;
  readonly entry: StepEntry;
  /** The steps that it refers to or names in `depends_on`. */
  readonly needs: ReadonlySet<string>;
  readonly condition: Template | undefined;
  readonly items: Template | undefined;
  readonly input: Template;
  readonly timeoutMs: number | undefined;
}

/** `fileName` is only for messages. */
export function parseDefinition(fileName: string, source: string): Definition {
  if (isLongerThan(MAX_SOURCE_BYTES, source)) {
    throw tooLarge(`${fileName} is longer than the ${MAX_SOURCE_BYTES} bytes that a workflow may have`);
  }
  return new Reader(new YamlFile(fileName, source)).read();
}

class Reader {
  readonly #file: YamlFile;
  readonly #values: WorkflowFile;
  readonly #ids: ReadonlySet<string>;
  readonly #problems: Problems;

  constructor(file: YamlFile) {
    this.#file = file;
    this.#values = file.values<WorkflowFile>(FILE_SCHEMA);
    this.#ids = new Set(this.#values.steps.map(({ id }) => id));
    this.#problems = new Problems(file.path);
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
    const inputSchemaJson = input_schema ? stringifyExact(input_schema) : "";
    const definition = {
      file: this.#file,
      name,
      description,
      inputSchemaJson,
      inputSchema: this.#schema(inputSchemaJson),
      steps,
      output: output === undefined ? undefined : this.#template(output, ["output"], new Set()),
    };
    this.#problems.throwIfAny();
    return definition;
  }

  #step(entry: StepEntry, position: number): Step {
    const needs = new Set<string>();
    const at = (...path: YamlPath): YamlPath => ["steps", position, ...path];
    for (const [index, id] of [entry.depends_on ?? []].flat().entries()) {
      this.#need(id, at("depends_on", index), needs);
    }
    const { if: test, for_each: list, input = {} } = entry;
    const isBare = typeof test === "string" && !test.trimStart().startsWith("{{");
    const condition = isBare ? `{{ ${test}\n}}` : typeof test === "string" ? test.trim() : test;
    return {
      id: entry.id,
      position,
      entry,
      needs,
      condition: condition === undefined ? undefined : this.#template(condition, at("if"), needs),
      items: list === undefined ? undefined : this.#template(list, at("for_each"), needs),
      input: this.#template(input, at("input"), needs, list !== undefined),
      timeoutMs: entry.timeout === undefined ? undefined : durationMs(entry.timeout),
    };
  }

  /** Adds the steps that it refers to to `needs`. */
  #template(value: unknown, at: YamlPath, needs: Set<string>, inLoop = false): Template {
    const template = compileTemplate(value, {
      inLoop,
      onFault: (path, message) => this.#fault([...at, ...path], message),
    });
    for (const { path, expression } of template.holes) {
      for (const [root, id] of expression.paths.map(({ keys }) => keys)) {
        if (root !== "steps") continue;
        if (id !== undefined) this.#need(String(id), [...at, ...path], needs);
        else this.#fault([...at, ...path], `${expression.source}: name one step, as in steps.ID`);
      }
    }
    return template;
  }

  #need(id: string, at: YamlPath, needs: Set<string>): void {
    if (this.#ids.has(id)) needs.add(id);
    else this.#fault(at, `there is no step "${id}"${didYouMean(id, this.#ids)}`);
  }

  #schema(json: string): Schema {
    try {
      return compileSchema(json);
    } catch (error) {
      this.#fault(["input_schema"], `input_schema: ${messageOf(error)}`);
      return compileSchema("");
    }
  }

  #fault(path: YamlPath, message: string): void {
    this.#problems.add(this.#file.lineOf(path), message);
  }
}
