import type { Since } from "../workflows/bindings.js";
import type { Added } from "../workflows/library.js";
import type { Trigger } from "../workflows/trigger-definition.js";

/** A trigger of a workflow that was added. */
export interface Armed extends Trigger {
  readonly workflow: Added;
  /** Its row in the table "triggers". */
  readonly row: { readonly workflow: string; readonly key: string };
  readonly since: Since;
  readonly isPaused: boolean;
}

const known = new WeakMap<Added, Armed[]>();

/** They are the same objects for as long as the workflow has not changed. */
export function armedOf(workflow: Added): Armed[] {
  const { definition, bindings } = workflow;
  const armed =
    known.get(workflow) ??
    definition.triggers.flatMap((trigger): Armed[] => {
      const since = bindings?.since[trigger.key];
      const row = { workflow: definition.name, key: trigger.key };
      return since ? [{ ...trigger, workflow, row, since, isPaused: bindings.isPaused }] : [];
    });
  known.set(workflow, armed);
  return armed;
}

export function active(workflows: readonly Added[], kind: Trigger["kind"]): Armed[] {
  return workflows.flatMap(armedOf).filter((trigger) => trigger.kind === kind && !trigger.isPaused);
}
