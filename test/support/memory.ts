import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { onTestFinished } from "vitest";
import { graphService } from "../../broker/api/services/graph.js";
import { memoryService } from "../../broker/api/services/memory.js";
import { trustService } from "../../broker/api/services/trust.js";
import { resolveLimits } from "../../broker/base/config/limits.js";
import { WorkerPool } from "../../broker/base/workers/pool.js";
import { Graph } from "../../broker/knowledge/graph/graph.js";
import { Memories } from "../../broker/knowledge/memory/memories.js";
import { SourceReview } from "../../broker/knowledge/sources/review.js";
import { newCaller } from "../../broker/policy/access/caller.js";
import { clientPrincipal, OPERATOR, pluginPrincipal } from "../../broker/policy/access/principal.js";
import { Stacks } from "../../broker/policy/stacks/stacks.js";
import { Trust } from "../../broker/policy/trust/trust.js";
import { openStore } from "../../broker/store/store.js";
import { createDatabase, ON_POSTGRES } from "./postgres.js";
import { createSqliteFile } from "./sqlite.js";

export const record = (kind: string, value: object, common = {}) => ({
  kind: { case: kind, value },
  ...common,
});
export const note = (content: string, common = {}) => record("note", { content }, common);

/** A path in a folder that lasts for the current test. */
export function scratchFile(name = "tenon.db") {
  const dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return join(dir, name);
}

/** A new database of the kind that the tests are running on. */
export const scratchDatabase = () => (ON_POSTGRES ? createDatabase() : createSqliteFile(scratchFile()));

export async function openTestStore(file = scratchDatabase(), options = {}) {
  const store = await openStore(file, options);
  onTestFinished(() => store.close());
  return store;
}

/** A pool that lasts for the current test. */
export function openWorkers(limits = {}) {
  const workers = new WorkerPool(resolveLimits(limits));
  onTestFinished(() => workers.close());
  return workers;
}

/** Memory, trust and the graph on a real database, without the daemon, so that a test can be any principal. */
export async function openMemory(file = scratchDatabase(), limits = resolveLimits()) {
  const store = await openTestStore(file);
  const stacks = await Stacks.open(store);
  const trust = await Trust.open(store, stacks, limits);
  const services = [
    memoryService(new Memories(store, stacks, trust, limits)),
    trustService(trust, async () => [], new SourceReview(store, stacks, trust)),
    graphService(new Graph({ workers: openWorkers(), store, stacks, trust, limits }), trust.reads),
  ];
  const session = (principal, call?) => {
    const rpcs = Object.fromEntries(
      services.flatMap(({ service, rpcs }) =>
        service.methods.map(({ localName, input }) => [
          localName,
          (request = {}) =>
            rpcs[localName](create(input, request), {
              caller: { ...newCaller(principal), parent: call },
              signal: new AbortController().signal,
            }),
        ]),
      ),
    );
    return {
      ...rpcs,
      write: async (...records) => (await rpcs.writeMemories({ records })).ids,
      find: async (query, request = {}) =>
        (await rpcs.searchMemories({ query, ...request })).results.map(({ content }) => content),
    };
  };
  return {
    store,
    stacks,
    trust,
    operator: session(OPERATOR),
    plugin: (name: string, call?) => session(pluginPrincipal(name, []), call),
    client: (name: string) => session(clientPrincipal(name)),
    addStack: (id: string) => stacks.create(id),
    activate: (id: string) => (id ? stacks.use(id) : stacks.detach()),
  };
}

/** The paths that a refusal names. */
export function refusedPaths(request: Promise<unknown>) {
  return request.then(
    () => [],
    (error) =>
      error.reason === "INVALID_FIELD" ? error.violations.map(({ path }) => path) : Promise.reject(error),
  );
}
