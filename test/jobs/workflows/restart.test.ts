/** @module-tag endurance */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { startBroker } from "../../support/broker.js";
import { begin, LAB, source } from "./support.js";

test.each(["SIGKILL", "SIGTERM"] as const)(
  "after %s mid-run, runs end and no finished call is made twice",
  async (signal) => {
    const broker = await startBroker({
      ownProcess: true,
      files: LAB,
      config: { limits: { drain_timeout: "100ms" } },
    });
    const file = join(broker.dir, "marks");
    const mark = (id, keys = {}) => ({ id, tool: "lab.mark", input: { file, line: id }, ...keys });
    const inner = [
      mark("inside", { input: { file, line: "inside {{ inputs.n }}" } }),
      {
        id: "stall",
        tool: "lab.stall_once",
        if: "inputs.n == 2",
        depends_on: "inside",
        input: { file, line: "stall" },
      },
    ];
    await broker.stub(WorkflowService).addWorkflow({ source: source({ name: "inner", steps: inner }) });
    const id = await begin(broker, {
      steps: [
        mark("before"),
        {
          id: "each",
          tool: "workflow.inner",
          for_each: [1, 2, 3],
          concurrency: 1,
          depends_on: "before",
          input: { n: "{{ item }}" },
        },
        mark("after", { depends_on: "each" }),
      ],
      output: { before: "{{ steps.before.times }}", each: "{{ steps.each }}" },
    });
    const unsafeId = await begin(broker, [{ id: "pay", tool: "lab.hang", input: { name: "pay" } }]);
    for (const name of ["stall began", "pay began"]) await broker.call("lab.pass", { name });

    await broker.stop(signal);
    await broker.start();

    const operations = broker.stub(OperationService);
    const { outputJson, failure } = await operations.waitOperation({ id });
    expect(failure).toBeUndefined();
    expect(JSON.parse(outputJson)).toEqual({
      before: 1,
      each: [{ result: null }, { again: true }, { result: null }],
    });
    expect(readFileSync(file, "utf8")).toBe("before\ninside 1\ninside 2\nstall\nstall\ninside 3\nafter\n");
    // A call that was cut short is not repeated unless its tool or its step says that it may be.
    expect((await operations.waitOperation({ id: unsafeId })).failure).toMatchObject({
      reason: "INTERRUPTED",
      message: expect.stringContaining("Step pay"),
    });
  },
);
