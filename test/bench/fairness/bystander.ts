// The second client, in a process of its own, so that the heavy client's work never delays its clock.
import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MemoryService } from "#gen/memory";
import { Channel } from "#sdk/wire/channel";
import { call, describe, runWorkflow } from "./job.js";

export interface Watch {
  readonly address: string;
  readonly token: string;
}

export interface Waits {
  readonly worstMs: { call: number; read: number; workflow: number };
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
  const requests = [
    ["call", 10, () => call(channel, "light.echo", { id: 1 })],
    ["read", 10, () => channel.stub(MemoryService).listMemories({ pageSize: 1 })],
    ["workflow", 200, () => runWorkflow(channel, ONE_STEP)],
  ] as const;
  for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const [, , request] of requests) await request();
  process.send?.("warm");

  const worstMs = { call: 0, read: 0, workflow: 0 };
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
  channel.close();
  return { worstMs, failures: [...failures] };
}
