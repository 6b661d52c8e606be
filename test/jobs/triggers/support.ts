import { createHmac } from "node:crypto";
import { expect } from "vitest";
import { TriggerService } from "#gen/triggers";
import { WorkflowService } from "#gen/workflows";
import { source } from "../workflows/support.js";

export const ECHO = [{ id: "echo", tool: "lab.echo", input: "{{ inputs }}" }];

export const add = (broker, name: string, on: object[], steps: object[] = ECHO) =>
  broker.stub(WorkflowService).addWorkflow({ source: source({ name, on, steps }) });

export const triggersOf = async (broker, workflow: string) =>
  (await broker.stub(TriggerService).listTriggers({ workflow })).triggers;

/** The oldest first, each with its parsed input. */
export async function runsOf(broker, name: string) {
  const service = broker.stub(WorkflowService);
  const { runs } = await service.listWorkflowRuns({ name, pageSize: 1000 });
  const read = async ({ id }) => {
    const { operation } = await service.getWorkflowRun({ id });
    return { ...operation, input: JSON.parse(operation.inputJson) };
  };
  return Promise.all(runs.reverse().map(read));
}

/** Waits until the workflow has so many runs that have ended. */
export async function endedRuns(broker, name: string, count: number) {
  const ended = async () => (await runsOf(broker, name)).filter(({ endedAt }) => endedAt);
  await expect.poll(async () => (await ended()).length).toBeGreaterThanOrEqual(count);
  return ended();
}

export const signedByGitHub = (secret: string, body: string) => ({
  "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
});

export function signedAsStandard(secret: string, body: string, id: string, timeMs = Date.now()) {
  const timestamp = String(Math.floor(timeMs / 1000));
  const mac = createHmac("sha256", Buffer.from(secret.slice("whsec_".length), "base64"));
  const signature = mac.update(`${id}.${timestamp}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,b2xk v1,${signature}` };
}
