// Heavy jobs made of well-formed requests, whose answers are read.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { ToolService } from "#gen/tools";
import { WorkflowService } from "#gen/workflows";
import { Corpus, fill } from "../memory/corpus.js";
import { atOnce, call, type Heavy, type Job, MB, runWorkflow } from "./job.js";

const corpus = new Corpus(1);
const SINK = { id: "sink", tool: "heavy.sink" };

function times<Item>(length: number, item: (index: number) => Item): Item[] {
  return Array.from({ length }, (_, index) => item(index));
}

function prose(bytes: number): string {
  let text = "";
  while (text.length < bytes) text += `${corpus.sentence()}.\n\n`;
  return text;
}

/** Each of 40 definitions refers twice to the next, so a plain check takes 2^40 steps. */
function doublingSchema(): object {
  const link = (n: number): object => ({ $ref: `#/definitions/d${n}` });
  const definitions = times(41, (n) => [
    `d${n}`,
    n < 40 ? { allOf: [link(n + 1), link(n + 1)] } : { type: "object" },
  ]);
  return { type: "object", allOf: [link(0)], definitions: Object.fromEntries(definitions) };
}

function forEachOf(heavy: Heavy, bytes: number, keys: object = {}): Promise<unknown> {
  const step = {
    ...SINK,
    for_each: times(256, (n) => n),
    input: { n: "{{ item }}", text: "{{ inputs.text }}" },
  };
  const input = { text: "x".repeat(bytes) };
  return atOnce(heavy, 1, () => runWorkflow(heavy.channel, { steps: [{ ...step, ...keys }] }, input));
}

function noteDatabaseSize({ home, note }: Heavy): void {
  const files = readdirSync(home.root).filter((name) => name.startsWith("tenon.db"));
  const bytes = files.reduce((sum, name) => sum + statSync(join(home.root, name)).size, 0);
  note(`a database of ${Math.round(bytes / MB)} MB with its log`);
}

export const WORK: Job[] = [
  {
    name: "schema-template",
    run: (heavy) =>
      atOnce(heavy, 1, async () => {
        const graph = heavy.channel.stub(GraphService);
        const schemaJson = JSON.stringify(doublingSchema());
        const { id } = await graph.createTemplate({ name: "doubling", type: "node", schemaJson });
        await graph.createNode({ label: "node", templateId: id, propertiesJson: "{}" });
      }),
  },
  {
    name: "schema-workflows",
    run: (heavy) =>
      atOnce(heavy, 4, () => runWorkflow(heavy.channel, { input_schema: doublingSchema(), steps: [SINK] })),
  },
  {
    name: "schema-wide",
    async run(heavy) {
      const names = times(2000, (n) => `p${n}`);
      const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
      await call(heavy.channel, "heavy.register", { schema: { type: "object", properties } });
      const input = Object.fromEntries(names.map((name) => [name, name]));
      // A plugin is not told when the daemon has taken its new tools.
      const isAdded = async (): Promise<boolean> =>
        (await heavy.channel.stub(ToolService).listTools({})).tools.some(({ id }) => id === "heavy.added");
      while (!(await isAdded())) await sleep(100);
      await atOnce(heavy, 20, () => call(heavy.channel, "heavy.added", input));
    },
  },
  { name: "for-each-large", limitMs: 30_000, run: (heavy) => forEachOf(heavy, 4 * MB, { concurrency: 256 }) },
  { name: "for-each-history", run: (heavy) => forEachOf(heavy, 2 * MB).then(() => noteDatabaseSize(heavy)) },
  {
    name: "expression",
    run(heavy) {
      const input = { all: "{{ inputs.rows.map(r, {'row': r, 'all': inputs.rows}) }}" };
      const rows = times(5000, (id) => ({ id }));
      return atOnce(heavy, 1, () => runWorkflow(heavy.channel, { steps: [{ ...SINK, input }] }, { rows }));
    },
  },
  {
    name: "searches",
    prepare: ({ channel }) => fill(channel, 30_000),
    run(heavy) {
      const words = new Set(prose(100_000).split(/\W+/));
      const query = [...words].slice(0, 1000).join(" ");
      return atOnce(heavy, 12, () => heavy.channel.stub(MemoryService).searchMemories({ query }));
    },
  },
  {
    name: "keys-in",
    run(heavy) {
      const inputJson = `{${times(800_000, (n) => `"k${n}":1`).join()}}`;
      return atOnce(heavy, 1, () => call(heavy.channel, "heavy.sink", inputJson));
    },
  },
  {
    name: "keys-out",
    run: (heavy) => atOnce(heavy, 1, () => call(heavy.channel, "heavy.keys", { count: 800_000 })),
  },
  {
    name: "newlines",
    run: (heavy) => atOnce(heavy, 1, () => call(heavy.channel, "heavy.newlines", { ms: 2000 })),
  },
  {
    name: "slow-steps",
    slotMs: 5000,
    // All of it takes four turns of the slots, and the first two show whether they are shared.
    limitMs: 7000,
    run(heavy) {
      const step = { id: "sleep", tool: "heavy.sleep", input: { ms: 5000 }, concurrency: 128 };
      const steps = [{ ...step, for_each: times(128, (n) => n) }];
      return atOnce(heavy, 1, () => runWorkflow(heavy.channel, { steps }));
    },
  },
  {
    name: "many-runs",
    slotMs: 100,
    run(heavy) {
      const steps = [{ id: "sleep", tool: "heavy.sleep", input: { ms: 100 } }];
      return atOnce(heavy, 2000, () => runWorkflow(heavy.channel, { steps }));
    },
  },
  {
    name: "large-workflow",
    run(heavy) {
      const input = Object.fromEntries(times(30, (n) => [`k${n}`, `{{ inputs.a + ${n} * 2 }}`]));
      const steps = times(1000, (n) => ({ ...SINK, id: `s${n}`, input }));
      const source = { yaml: JSON.stringify({ name: "large", steps }) };
      return atOnce(heavy, 1, () => heavy.channel.stub(WorkflowService).checkWorkflow({ source }));
    },
  },
  {
    name: "relationship",
    async run(heavy) {
      const rewrite = (n: number) =>
        ({
          kind: { case: "relationship", value: { otherEntityId: "one", notes: `${n} ${"x".repeat(1000)}` } },
        }) as const;
      const records = times(100, rewrite);
      await atOnce(heavy, 200, () => heavy.channel.stub(MemoryService).writeMemories({ records }));
      noteDatabaseSize(heavy);
    },
  },
  {
    name: "large-writes",
    run(heavy) {
      const records = times(
        50,
        () => ({ kind: { case: "note", value: { content: prose(20_000) } } }) as const,
      );
      return atOnce(heavy, 24, () => heavy.channel.stub(MemoryService).writeMemories({ records }));
    },
  },
  {
    name: "large-import",
    run: (heavy) =>
      atOnce(heavy, 1, async () => {
        const imports = heavy.channel.stub(ImportService);
        const content = Buffer.from(prose(MB));
        const { document } = await imports.importDocument(times(15, () => ({ name: "large.txt", content })));
        await imports.getDocument({ id: document?.id, wait: true });
      }),
  },
  {
    name: "large-inputs",
    run(heavy) {
      const inputJson = JSON.stringify({ text: "x".repeat(8 * MB) });
      return atOnce(heavy, 64, () => call(heavy.channel, "heavy.sink", inputJson));
    },
  },
  {
    name: "large-outputs",
    run: (heavy) => atOnce(heavy, 64, () => call(heavy.channel, "heavy.text", { bytes: 8 * MB })),
  },
];
