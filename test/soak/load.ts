import { equal, ok } from "node:assert/strict";
import { GraphService } from "#gen/graph";
import { MemoryService } from "#gen/memory";
import { type Operation, OperationService } from "#gen/operations";
import { type CallEvent, ToolService } from "#gen/tools";
import { WorkflowService } from "#gen/workflows";
import { Code, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import type { Ledger } from "./ledger.js";
import { outputOf, type StrictPipeline } from "./pipeline.js";
import type { Random } from "./random.js";

interface Work {
  readonly kind: string;
  /** Its share of the load, in percent. */
  readonly share: number;
  readonly usesPlugins: boolean;
  readonly cancels?: boolean;
  /** `key` is this job's own, and has to come back in its answer. */
  run(key: string, plugin: string): Promise<void>;
}

const WORKFLOW = JSON.stringify({
  name: "soak",
  steps: [
    { id: "first", tool: "ts.echo", input: { key: "{{ inputs.key }}" }, retries: 1 },
    { id: "second", tool: "py.echo", input: { key: "{{ steps.first.key }}" }, retries: 1 },
  ],
});

export function mixedLoad(
  channel: Channel,
  pipeline: StrictPipeline,
  ledger: Ledger,
  random: Random,
): Work[] {
  const tools = channel.stub(ToolService);
  const memory = channel.stub(MemoryService);
  const graph = channel.stub(GraphService);
  const operations = channel.stub(OperationService);
  const workflows = channel.stub(WorkflowService);
  const notes: string[] = [];
  let lastNode: string | undefined;

  const onPlugins: Omit<Work, "usesPlugins">[] = [
    {
      kind: "Pipeline",
      share: 60,
      run: async (key, plugin) => check(key, await pipeline.call(request(`${plugin}.echo`, { key }))),
    },
    {
      kind: "CallTool",
      share: 8,
      run: async (key, plugin) =>
        check(key, (await tools.callTool(request(`${plugin}.echo`, { key }))).outputJson),
    },
    {
      kind: "StreamTool",
      share: 4,
      async run(key, plugin) {
        const answers: CallEvent[] = [];
        for await (const event of tools.streamTool(request(`${plugin}.slow`, { key, ms: random.below(400) })))
          if (event.body.case !== "progress") answers.push(event);
        equal(answers.length, 1, "the stream has one answer");
        check(key, outputOf(answers[0] as CallEvent));
      },
    },
    {
      kind: "Pipeline, cancelled",
      share: 5,
      cancels: true,
      run: async (key, plugin) =>
        check(key, await pipeline.call(request(`${plugin}.slow`, { key, ms: 40 }), random.below(60))),
    },
    {
      kind: "CallTool, cancelled",
      share: 2,
      cancels: true,
      async run(key, plugin) {
        const cancel = new AbortController();
        setTimeout(() => cancel.abort(new TenonError(Code.Cancelled, "Cancelled")), random.below(60));
        check(key, (await tools.callTool(request(`${plugin}.slow`, { key, ms: 40 }), cancel)).outputJson);
      },
    },
    {
      kind: "Nested call",
      share: 6,
      async run(key, plugin) {
        const to = plugin === "ts" ? "py.echo" : "ts.echo";
        check(key, await pipeline.call(request(`${plugin}.relay`, { key, to })));
      },
    },
    {
      kind: "Memory write by a plugin",
      share: 4,
      async run(key, plugin) {
        const output = await pipeline.call(request(`${plugin}.remember`, { key }));
        check(key, output);
        ledger.memories.set(JSON.parse(output).id, key);
      },
    },
    {
      kind: "Operation",
      share: 2,
      async run(key, plugin) {
        const { id } = await operations.queueOperation({ ...request(`${plugin}.echo`, { key }), retries: 1 });
        checkOperation(key, await operations.waitOperation({ id }));
      },
    },
    {
      kind: "Workflow",
      share: 1,
      async run(key) {
        const workflow = { case: "source", value: { yaml: WORKFLOW, fileName: "soak.yaml" } } as const;
        const ends: Operation[] = [];
        for await (const { event } of workflows.runWorkflow({ workflow, inputJson: JSON.stringify({ key }) }))
          if (event.case === "ended") ends.push(event.value);
        equal(ends.length, 1, "the run ends once");
        checkOperation(key, ends[0] as Operation);
      },
    },
  ];

  const onStore: Omit<Work, "usesPlugins">[] = [
    {
      kind: "Memory write",
      share: 4,
      async run(key) {
        const kind = { case: "note", value: { content: key } } as const;
        const { ids } = await memory.writeMemories({ records: [{ kind }] });
        ledger.memories.set(ids[0] ?? "", key);
        notes.push(key);
      },
    },
    {
      kind: "Memory search",
      share: 2,
      async run(key) {
        const known = random.pick([notes[0], notes.at(-1)]);
        const { results } = await memory.searchMemories({ query: known ?? key });
        if (known) ok(results[0]?.content.includes(known), "an acknowledged note is found");
      },
    },
    {
      kind: "Graph",
      share: 2,
      async run(key) {
        const { id } = await graph.createNode({ label: key });
        ledger.nodes.set(id, key);
        const targetNodeId = lastNode;
        lastNode = id;
        if (!targetNodeId) return;
        const edge = await graph.createEdge({ label: "follows", sourceNodeId: id, targetNodeId });
        const { edges } = await graph.getNeighbours({ nodeId: id });
        ok(
          edges.some(({ id }) => id === edge.id),
          "an acknowledged edge is found",
        );
      },
    },
  ];

  return [
    ...onPlugins.map((work) => ({ ...work, usesPlugins: true })),
    ...onStore.map((work) => ({ ...work, usesPlugins: false })),
  ];
}

function request(tool: string, input: object): { tool: string; inputJson: string } {
  return { tool, inputJson: JSON.stringify(input) };
}

function check(key: string, outputJson: string): void {
  ok(JSON.parse(outputJson).key === key, "the answer is this call's own");
}

function checkOperation(key: string, { failure, outputJson }: Operation): void {
  if (failure) throw new TenonError(failure.code, failure.message);
  check(key, outputJson);
}
