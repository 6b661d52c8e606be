import { checkInput } from "../../../tools/payload.js";
import type { Tool } from "../../../tools/tool.js";
import { type Finding, remark } from "./findings.js";
import type { Probe } from "./probe.js";

export interface Example {
  readonly tool: Tool;
  /** Such as "example 2 of shop.order". */
  readonly label: string;
  /** As a call would bring it, with the schema's defaults filled in. */
  readonly inputJson: string;
}

const MAX_TOOLS_NAMED = 20;

/** The broker has already left out any example that its tool would refuse, and warned of it. */
export async function examplesOf(probe: Probe): Promise<Example[]> {
  const examples: Example[] = [];
  for (const tool of await probe.offerTools()) {
    for (const [index, json] of tool.definition.examplesJson.entries()) {
      const inputJson = await checkInput(tool, json, { owner: probe.plugin.principalId }, probe.options);
      examples.push({ tool, label: `example ${index + 1} of ${tool.id}`, inputJson });
    }
  }
  return examples;
}

/** Says which tools are not called, so that a pass is not taken to cover them. */
export function noteUncalled(tools: readonly Tool[]): Finding[] {
  const ids = tools.filter(({ definition }) => definition.examplesJson.length === 0).map(({ id }) => id);
  if (ids.length === 0) return [];
  const more = ids.length > MAX_TOOLS_NAMED ? ` and ${ids.length - MAX_TOOLS_NAMED} more` : "";
  return [
    remark(
      `These tools have no examples, so they are not called: ${ids.slice(0, MAX_TOOLS_NAMED).join(", ")}${more}`,
      "To have a tool called, declare examples of inputs that are safe to run.",
    ),
  ];
}
