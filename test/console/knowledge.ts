// What the tests of memory and of trust put into a daemon.
import type { Page } from "playwright-core";
import { MemoryService } from "#gen/memory";
import { StackService } from "#gen/stacks";
import { Channel } from "#sdk/wire/channel";
import { button, type ConsoleBroker } from "./support.js";

export const note = (content: string, rest = {}) => ({ kind: { case: "note", value: { content } }, ...rest });
export const belief = (statement: string, rest = {}) => ({
  kind: { case: "belief", value: { statement } },
  ...rest,
});

/** Makes a stack, and gives a function that writes to it as a client, or as the operator, and returns the ids. */
export async function newStack(broker: ConsoleBroker, stackId: string) {
  await broker.stub(StackService).createStack({ id: stackId });
  return async (client: string, ...records: object[]): Promise<string[]> => {
    if (client === "operator") return (await broker.memory.writeMemories({ records, stackId })).ids;
    const channel = new Channel(broker.address, { as: client });
    try {
      return (await channel.stub(MemoryService).writeMemories({ records, stackId })).ids;
    } finally {
      channel.close();
    }
  };
}

/** Answers the question that an act asks first, and waits until it is out of the way. */
export async function answer(page: Page, name: string) {
  await button(page.getByRole("dialog"), name).click();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}
