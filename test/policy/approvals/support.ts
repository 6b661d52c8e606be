import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { CallLogService } from "#gen/calls";

/** `crm.delete_customer` notes each run in a file, which outlasts a restart. */
export const CRM = {
  "plugins/crm_plugin.js": `
import { appendFileSync } from "node:fs";
import { definePlugin, tool } from "tenon-sdk";
const input = { type: "object", properties: { who: { type: "string" }, hard: { type: "boolean", default: false } } };
export default definePlugin({
  name: "crm",
  version: "1.0.0",
  tools: {
    delete_customer: tool({
      destructive: true,
      input,
      run({ who }, context) {
        appendFileSync(context.getDataDir() + "/deleted", who + "\\n");
        if (who === "flaky") throw new Error("not now");
        return { who };
      },
    }),
    relay: tool({ run: (input, { tools }) => tools.call("crm.delete_customer", input) }),
    write_file: tool({ run: () => ({}) }),
    note: tool({ run: async (_, context) => ({ id: await context.note("noted") }) }),
    nest: tool({ run: (_, { tools }) => tools.call("crm.note", {}) }),
  },
});`,
};

export const TOOL = "crm.delete_customer";
export const CRM_CONFIG = { plugins: { crm: { permissions: ["tools.call", "memory.write"] } } };
export const rule = (then: string, rest: object) => ({ ...rest, then });

export function deleted(broker) {
  const file = `${broker.home.dataDir}/crm/deleted`;
  return existsSync(file) ? readFileSync(file, "utf8").trim().split("\n").sort() : [];
}

export const waiting = async (from) => (await from.stub(ApprovalService).listApprovals({})).approvals;

export async function untilWaiting(from, count = 1) {
  await expect.poll(() => waiting(from)).toHaveLength(count);
  return waiting(from);
}

export async function callsOf(broker, filter = {}) {
  const calls = [];
  for await (const batch of broker.stub(CallLogService).readCallLog({ last: 100_000, ...filter }))
    calls.push(...batch.calls);
  return calls;
}
