// What the canvas shows of a workflow: its start, its steps and its output, and the arrows between them.
import type { JsonObject } from "../../../../../broker/base/json/values.js";
import { asText, inputsOf, kindOf, objectOf, stepsOf, triggersOf } from "../model/file.js";
import type { Link } from "../model/links.js";
import type { Part } from "../model/problems.js";

export interface Box {
  readonly part: Part;
  /** For a screen reader, such as "Step fetch". */
  readonly name: string;
  readonly title: string;
  readonly detail: string;
  /** Such as "if" or "loop". */
  readonly marks: readonly string[];
}

export interface Arrow {
  readonly from: Part;
  readonly to: Part;
  /** Absent for one from the start or to the output, which is not in the file. */
  readonly link?: Link;
}

export function boxesOf(file: JsonObject, titleOf: (tool: string) => string): Box[] {
  const inputs = Object.keys(inputsOf(file));
  const kinds = new Set(triggersOf(file).flatMap((trigger) => kindOf(trigger) ?? []));
  const output = Object.keys(objectOf(file.output)).join(", ") || asText(file.output);
  return [
    {
      part: "start",
      name: "Start",
      title: "Start",
      detail: inputs.join(", ") || "Inputs and triggers",
      marks: [...kinds],
    },
    ...stepsOf(file).map((step, part) => ({
      part,
      name: `Step ${asText(step.id)}`,
      title: asText(step.id) || "No id",
      detail: titleOf(asText(step.tool)) || "No tool",
      marks: marksOf(step),
    })),
    { part: "output", name: "Output", title: "Output", detail: output || "That of the last step", marks: [] },
  ];
}

function marksOf(step: JsonObject): string[] {
  const marks = { if: asText(step.if) !== "", loop: step.for_each, retry: step.retries };
  return Object.entries(marks).flatMap(([mark, isOn]) => (isOn ? mark : []));
}

export function arrowsOf(stepCount: number, links: readonly Link[]): Arrow[] {
  if (stepCount === 0) return [{ from: "start", to: "output" }];
  const [waiting, awaited] = [new Set(links.map(({ to }) => to)), new Set(links.map(({ from }) => from))];
  const steps = Array.from({ length: stepCount }, (_, index) => index);
  return [
    ...steps.filter((step) => !waiting.has(step)).map((to): Arrow => ({ from: "start", to })),
    ...links.map((link) => ({ from: link.from, to: link.to, link })),
    ...steps.filter((step) => !awaited.has(step)).map((from): Arrow => ({ from, to: "output" })),
  ];
}
