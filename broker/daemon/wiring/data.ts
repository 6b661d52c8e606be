import { Archive } from "../../knowledge/archive/archive.js";
import { nodeCorpus } from "../../knowledge/graph/corpus.js";
import { Graph } from "../../knowledge/graph/graph.js";
import { chunkCorpus } from "../../knowledge/import/chunks.js";
import { withMemories } from "../../knowledge/memory/events.js";
import { Memories } from "../../knowledge/memory/memories.js";
import { memoryCorpus } from "../../knowledge/memory/search.js";
import { Search } from "../../knowledge/search/search.js";
import { ToolSearch } from "../../knowledge/search/tool-search.js";
import { Vectors } from "../../knowledge/search/vectors.js";
import { Models } from "../../models/models.js";
import { ClientTokens } from "../../policy/access/client-tokens.js";
import { ConsoleSessions } from "../../policy/access/console-sessions.js";
import { Audit } from "../../policy/audit/audit.js";
import { EventFeed } from "../../policy/events/feed.js";
import { Keys } from "../../policy/secrets/keys.js";
import { Secrets } from "../../policy/secrets/secrets.js";
import { Stacks } from "../../policy/stacks/stacks.js";
import { Trust } from "../../policy/trust/trust.js";
import { openStore, type Store } from "../../store/store.js";
import type { Base } from "./base.js";

export interface Data {
  readonly search: Search;
  readonly toolSearch: ToolSearch;
  readonly vectors: Vectors;
  readonly secrets: Secrets;
  readonly feed: EventFeed;
  readonly store: Store;
  readonly audit: Audit;
  readonly clientTokens: ClientTokens;
  readonly consoleSessions: ConsoleSessions;
  readonly models: Models;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly memories: Memories;
  readonly graph: Graph;
  readonly archive: Archive;
}

/** The database, and all that needs no plugin. */
export async function openData({ home, config, limits, log, workers, defer }: Base): Promise<Data> {
  const store = await openStore(config.database, {
    get readTimeoutMs() {
      return limits.readTimeoutMs;
    },
    onOutage: (outage) =>
      outage ? log.error({ error: outage.message }, "database_away") : log.info("database_back"),
  });
  defer(() => store.close());
  const audit = await Audit.open(store, limits, log);
  defer(() => audit.close());
  const clientTokens = await ClientTokens.open(store, limits);
  defer(() => clientTokens.close());
  const consoleSessions = await ConsoleSessions.open(store, clientTokens);
  defer(() => consoleSessions.close());
  const models = new Models({
    get settings() {
      return config.llm;
    },
    workers,
    limits,
    store,
    log,
  });
  defer(() => models.close());
  const stacks = await Stacks.open(store);
  const trust = await Trust.open(store, stacks, limits, audit);
  const corpora = [memoryCorpus(store, trust), nodeCorpus(store), chunkCorpus(store)];
  const vectors = new Vectors({ store, models, corpora, log });
  await vectors.followModel();
  defer(() => vectors.stop());
  const search = new Search({ store, stacks, trust, corpora, vectors });
  const toolSearch = new ToolSearch({ models, vectors, log });
  defer(() => toolSearch.stop());
  const memories = new Memories(store, stacks, trust, limits, vectors);
  const graph = new Graph({ workers, store, stacks, trust, limits });
  const archive = await Archive.open({
    workers,
    store,
    stacks,
    trust,
    scratchDir: home.scratchDir,
  });
  const secrets = await Secrets.open(store, new Keys(home, config));
  const feed = new EventFeed(store, withMemories);
  return {
    store,
    audit,
    clientTokens,
    consoleSessions,
    models,
    stacks,
    trust,
    search,
    toolSearch,
    vectors,
    secrets,
    feed,
    memories,
    graph,
    archive,
  };
}
