import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import { WorkflowService } from "#gen/workflows";

export const LAB = {
  "plugins/lab_plugin.js": readFileSync(new URL("lab_plugin.js", import.meta.url), "utf8"),
};

/** A workflow's source from its YAML, its steps, or all of its keys. */
export function source(workflow) {
  const keys = Array.isArray(workflow) ? { steps: workflow } : workflow;
  return {
    fileName: "w.yaml",
    yaml: typeof workflow === "string" ? workflow : stringify({ name: "w", ...keys }),
  };
}

export function events(broker, workflow, inputJson = "", request = {}) {
  const chosen = { case: "source", value: source(workflow) };
  return broker.stub(WorkflowService).runWorkflow({ workflow: chosen, inputJson, ...request });
}

/** The run as it ended, with its parsed output and each step's last state. */
export async function run(...args: Parameters<typeof events>) {
  const states = {};
  for await (const { event } of events(...args)) {
    if (event.case === "step") states[event.value.id] = event.value.state;
    if (event.case === "ended") {
      return { ...event.value, states, output: JSON.parse(event.value.outputJson || "null") };
    }
  }
}

/** Gives the run's id, and leaves it running. */
export async function begin(...args: Parameters<typeof events>) {
  for await (const { event } of events(...args)) return event.value.id;
}
