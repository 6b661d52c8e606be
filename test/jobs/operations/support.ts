import { readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect } from "vitest";
import { OperationService } from "#gen/operations";
import { ON_POSTGRES } from "../../support/postgres.js";

export const JOBS = readFileSync(join(import.meta.dirname, "jobs_plugin.js"), "utf8");

/** The options of a broker with the plugin "jobs", which may queue its own tools. */
export function withJobs(limits = {}, files = {}) {
  const permissions = ["operations", "tools.call"];
  const names = ["jobs", ...Object.keys(files).map((path) => /(\w+)_plugin/.exec(path)[1])];
  return {
    files: { "plugins/jobs_plugin.js": JOBS, ...files },
    config: { limits, plugins: Object.fromEntries(names.map((name) => [name, { permissions }])) },
  };
}

/** Short forms of OperationService, on whichever connection the broker has now. */
export function operationsOf(broker) {
  const stub = () => broker.stub(OperationService);
  const queue = async (tool, input = {}, options = {}) =>
    (await stub().queueOperation({ tool, inputJson: JSON.stringify(input), ...options })).id;
  const wait = (id) => stub().waitOperation({ id });
  return {
    stub,
    queue,
    wait,
    get: (id) => stub().getOperation({ id }),
    cancel: (id) => stub().cancelOperation({ id }),
    run: async (tool, input, options) => wait(await queue(tool, input, options)),
    /** Queues a tool, and gives the id once the tool has reported progress. */
    async begin(tool, input, options) {
      const id = await queue(tool, input, options);
      for await (const { progress } of stub().watchOperation({ id })) if (progress) return id;
      throw new Error(`${tool} ended with no progress`);
    },
  };
}

/** On PostgreSQL an operation gets its place in the shared queue a moment after its row. This waits for that. */
export async function untilAllHavePlaces(broker) {
  if (!ON_POSTGRES) return;
  const client = new pg.Client(broker.database);
  await client.connect();
  const sql = `select id from operations where state = 'queued'
    and not exists (select from graphile_worker.jobs where key = operations.id)`;
  try {
    await expect.poll(async () => (await client.query(sql)).rows).toEqual([]);
  } finally {
    await client.end();
  }
}
