// The second client, in a process of its own, so that the heavy client's work never delays its clock.
import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { MemoryService } from "#gen/memory";
import { WorkflowService } from "#gen/workflows";
import { Channel } from "#sdk/wire/channel";
import { call, describe, runWorkflow } from "./job.js";

export interface Watch {
  readonly address: string;
  readonly token: string;
}

export interface Waits {
  readonly worstMs: { call: number; read: number; workflow: number; slot: number };
  readonly failures: string[];
}

const WARM_UP_ROUNDS = 5;
/** A request that is still open this long after the job counts with the time that it has taken. */
const LAST_ANSWER_MS = 2000;
const ONE_STEP = { steps: [{ id: "echo", tool: "light.echo", input: { id: 1 } }] };

process.once("disconnect", () => process.exit());
const messages = on(process, "message");
for await (const [watch] of messages) process.send?.(await measure(watch));

/** Says when it has warmed up, and measures from then until the next message. */
async function measure({ address, token }: Watch): Promise<Waits> {
  const channel = new Channel(address, { token });
  const runIds: string[] = [];
  const requests = [
    ["call", 10, () => call(channel, "light.echo", { id: 1 })],
    ["read", 10, () => channel.stub(MemoryService).listMemories({ pageSize: 1 })],
    ["workflow", 200, async () => runIds.push(await runWorkflow(channel, ONE_STEP))],
  ] as const;
  for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const [, , request] of requests) await request();
  process.send?.("warm");

  const worstMs = { call: 0, read: 0, workflow: 0, slot: 0 };
  const failures = new Set<string>();
  let isOver = false;
  let hasGivenUp = false;
  const loops = requests.map(async ([kind, pauseMs, request]) => {
    while (!isOver) {
      const start = performance.now();
      await request().catch((error: unknown) =>
        failures.add(`${kind}: ${hasGivenUp ? "no answer" : describe(error)}`),
      );
      worstMs[kind] = Math.max(worstMs[kind], performance.now() - start);
      await sleep(pauseMs);
    }
  });
  const [slotMs] = (await messages.next()).value;
  isOver = true;
  const giveUp = setTimeout(() => {
    hasGivenUp = true;
    channel.close();
  }, slotMs + LAST_ANSWER_MS);
  await Promise.all(loops);
  clearTimeout(giveUp);
  // A run that never ended has no known wait, and is among the failures.
  if (!hasGivenUp)
    for (const id of runIds) worstMs.slot = Math.max(worstMs.slot, await queuedMs(channel, id));
  channel.close();
  return { worstMs, failures: [...failures] };
}

/** The longer of the times that the run and its step were queued, each with the commit that stored it. */
async function queuedMs(channel: Channel, id: string): Promise<number> {
  const workflows = channel.stub(WorkflowService);
  const { operation } = await workflows.getWorkflowRun({ id });
  const { calls } = await workflows.listWorkflowCalls({ runId: id });
  return [operation, ...calls].reduce((longest, each) => {
    if (!each?.createdAt || !each.startedAt)
      throw new Error(`The run ${id} has an operation that never began`);
    return Math.max(longest, timestampMs(each.startedAt) - timestampMs(each.createdAt));
  }, 0);
}
