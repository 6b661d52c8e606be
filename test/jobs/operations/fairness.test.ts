import { expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { startBroker } from "../../support/broker.js";
import { channel } from "../../support/lab.js";
import { begin, LAB, run } from "../workflows/support.js";

test.for([1, 3])(
  "with %i slots, a client with one step waits for one slot, however many another has queued",
  async (slots) => {
    const broker = await startBroker({
      files: LAB,
      config: { limits: { max_running_operations: slots, drain_timeout: "1ms" } },
    });
    const [heavy, light] = ["heavy", "light"].map((as) => channel(broker.address, { as }));
    const statesOf = async (parentId) =>
      (await broker.stub(OperationService).listOperations({ parentId })).operations
        .map(({ state }) => state)
        .sort();
    const items = Array.from({ length: 12 }, (_, index) => `gate ${index}`);
    const many = await begin(heavy, [
      { id: "each", tool: "lab.pass", for_each: items, input: { name: "{{ item }}" } },
    ]);
    await expect
      .poll(() => statesOf(many))
      .toEqual([...Array(12 - slots).fill("queued"), ...Array(slots).fill("running")]);
    const one = await begin(light, [{ id: "only", tool: "lab.echo" }]);
    await expect.poll(() => statesOf(one)).toEqual(["queued"]);
    // On a shared queue, a step's turn is added a moment after its row, and before that of any later run.
    await run(light, [{ id: "none", tool: "lab.echo", if: false }]);

    const { operations } = await broker
      .stub(OperationService)
      .listOperations({ parentId: many, state: "running" });
    await broker.call("lab.open", { name: `gate ${/\d+/.exec(operations[0].key)}` });
    expect((await light.stub(OperationService).waitOperation({ id: one })).state).toBe("succeeded");
    await expect
      .poll(async () => (await statesOf(many)).filter((state) => state === "running"))
      .toHaveLength(slots);
    await broker.stub(OperationService).cancelOperation({ id: many });
  },
);
