// What the canvas and its forms do to a workflow. Each gives new values, which are then written into the text.
import { type JsonObject, listOf, valueAt } from "../../../../../broker/base/json/values.js";
import {
  dependsOn,
  inputsOf,
  objectOf,
  type Path,
  requiredInputsOf,
  setIn,
  stepIdsOf,
  stepsOf,
  type TriggerKind,
  triggersOf,
  unlessEmpty,
  unusedName,
} from "./file.js";
import { dropping, type Rewrite, renaming, rewriteCondition, rewriteTemplate } from "./references.js";

const NEW_TRIGGERS = { schedule: "0 9 * * *", event: "memory.written", webhook: {} };

/** The step goes last. With `after`, it waits for that step. */
export function addStep(file: JsonObject, tool: string, after?: string): JsonObject {
  const name = tool.slice(tool.indexOf(".") + 1);
  const base = name.replace(/\W+/g, "_").replace(/^(?=\d|$)/, "_");
  const id = unusedName(base.slice(0, 56), stepIdsOf(file));
  return setIn(file, ["steps", stepsOf(file).length], { id, tool, ...(after && { depends_on: [after] }) });
}

/** Expressions that read it stay, for the daemon to point out. */
export function removeStep(file: JsonObject, index: number): JsonObject {
  const id = stepIdsOf(file)[index] ?? "";
  const rest = setIn(file, ["steps", index], undefined);
  if (stepIdsOf(rest).includes(id)) return rest;
  return mapSteps(rest, (step) => replaceDependency(step, id, []));
}

export function renameStep(file: JsonObject, index: number, to: string): JsonObject {
  const from = stepIdsOf(file)[index] ?? "";
  const renamed = setIn(file, ["steps", index, "id"], to);
  // If two steps had the id, the other one keeps what refers to it.
  if (stepIdsOf(renamed).includes(from)) return renamed;
  return rewriteFile(
    mapSteps(renamed, (step) => replaceDependency(step, from, [to])),
    renaming("steps", from, to),
  );
}

/** Has the step at `index` wait for the step `from`. */
export function connect(file: JsonObject, from: string, index: number): JsonObject {
  const before = dependsOn(stepsOf(file)[index] ?? {});
  return before.includes(from) ? file : setIn(file, ["steps", index, "depends_on"], [...before, from]);
}

/** It also takes out the step's expressions that read `from`, since they would still make it wait. */
export function disconnect(file: JsonObject, from: string, index: number): JsonObject {
  return mapSteps(file, (step, place) =>
    place === index ? rewriteStep(replaceDependency(step, from, []), dropping("steps", from)) : step,
  );
}

export function setLoop(file: JsonObject, index: number, items: unknown): JsonObject {
  const changed = setIn(file, ["steps", index, "for_each"], items);
  return items === undefined ? setIn(changed, ["steps", index, "concurrency"], undefined) : changed;
}

export function addInput(file: JsonObject, name: string, schema: JsonObject): JsonObject {
  const typed = setIn(file, ["input_schema", "type"], "object");
  return requireInput(setIn(typed, ["input_schema", "properties", name], schema), name, true);
}

export function requireInput(file: JsonObject, name: string, isRequired: boolean): JsonObject {
  const others = requiredInputsOf(file).filter((each) => each !== name);
  return setIn(file, ["input_schema", "required"], unlessEmpty(isRequired ? [...others, name] : others));
}

export function removeInput(file: JsonObject, name: string): JsonObject {
  const rest = setIn(requireInput(file, name, false), ["input_schema", "properties", name], undefined);
  return triggersOf(rest).reduce(
    (each, _, index) => setIn(each, ["on", index, "input", name], undefined),
    rest,
  );
}

export function renameInput(file: JsonObject, from: string, to: string): JsonObject {
  if (!Object.hasOwn(inputsOf(file), from)) return file;
  let changed = renameKey(file, ["input_schema", "properties"], from, to);
  const place = requiredInputsOf(file).indexOf(from);
  if (place >= 0) changed = setIn(changed, ["input_schema", "required", place], to);
  for (const index of triggersOf(file).keys()) changed = renameKey(changed, ["on", index, "input"], from, to);
  return rewriteFile(changed, renaming("inputs", from, to));
}

export function renameKey(file: JsonObject, path: Path, from: string, to: string): JsonObject {
  const object = objectOf(valueAt(file, path));
  if (!Object.hasOwn(object, from)) return file;
  const entries = Object.entries(object).map(([key, value]) => [key === from ? to : key, value]);
  return setIn(file, path, Object.fromEntries(entries));
}

export function addTrigger(file: JsonObject, kind: TriggerKind): JsonObject {
  return setIn(file, ["on", triggersOf(file).length], { [kind]: NEW_TRIGGERS[kind] });
}

export function removeTrigger(file: JsonObject, index: number): JsonObject {
  return setIn(file, ["on"], unlessEmpty(listOf(file.on).toSpliced(index, 1)));
}

function mapSteps(file: JsonObject, change: (step: JsonObject, index: number) => JsonObject): JsonObject {
  if (!Array.isArray(file.steps)) return file;
  const steps = file.steps.map((step, index) => (step === objectOf(step) ? change(step, index) : step));
  return { ...file, steps };
}

function replaceDependency(step: JsonObject, from: string, to: readonly string[]): JsonObject {
  if (!dependsOn(step).includes(from)) return step;
  const ids = dependsOn(step).flatMap((id) => (id === from ? to : id));
  return setIn(step, ["depends_on"], Array.isArray(step.depends_on) ? unlessEmpty(ids) : ids[0]);
}

function rewriteStep(step: JsonObject, rewrite: Rewrite): JsonObject {
  let changed = setIn(step, ["if"], rewriteCondition(step.if, rewrite));
  for (const key of ["input", "for_each"])
    changed = setIn(changed, [key], rewriteTemplate(step[key], rewrite));
  const hasLostLoop = step.for_each !== undefined && changed.for_each === undefined;
  return hasLostLoop ? setIn(changed, ["concurrency"], undefined) : changed;
}

function rewriteFile(file: JsonObject, rewrite: Rewrite): JsonObject {
  const changed = mapSteps(file, (step) => rewriteStep(step, rewrite));
  return setIn(changed, ["output"], rewriteTemplate(file.output, rewrite));
}
