// What the URL of a workflow's page says is shown.
import { flag, integer, oneOf, searchParams, text } from "../../routing/search.js";
import type { Part } from "./model/problems.js";

/** Stands in the URL for a workflow that was never saved. No workflow can have this name. */
export const NEW_WORKFLOW = "~new";

export const RUN_STATES = ["queued", "running", "succeeded", "failed", "cancelled"] as const;

/** `step` counts from 1. It is a number, so that it outlasts a change of the step's id. */
const PART_PARAMS = { step: integer, panel: oneOf("settings", "start", "output") };

export const listSearch = searchParams({ view: oneOf("runs"), q: text, state: oneOf(...RUN_STATES) });
export const runSearch = searchParams(PART_PARAMS);
export const workflowSearch = searchParams({
  ...PART_PARAMS,
  view: oneOf("runs", "triggers"),
  run: text,
  state: oneOf(...RUN_STATES),
  hideYaml: flag,
});

export type PartSearch = ReturnType<typeof runSearch>;
export type RunState = (typeof RUN_STATES)[number];

export function partIn({ step, panel }: PartSearch): Part | undefined {
  return step === undefined ? panel : step - 1;
}

export function searchFor(part: Part | undefined): PartSearch {
  return typeof part === "number" ? { step: part + 1, panel: undefined } : { step: undefined, panel: part };
}
