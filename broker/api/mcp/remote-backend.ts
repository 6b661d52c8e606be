import { setTimeout as sleep } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { LoadFormat, MemoryService } from "#gen/memory";
import { CallToolRequestSchema, ProgressSchema, ToolDefinitionSchema, ToolService } from "#gen/tools";
import { Pipeline } from "#sdk/services/pipeline";
import type { Channel } from "#sdk/wire/channel";
import { Listeners } from "../../base/listeners.js";
import type { ToolQuery } from "../../knowledge/search/tool-search.js";
import type { Backend, BackendTool } from "./backend.js";
import { type CallOptions, Conversations } from "./conversations.js";

const RECONNECT_MS = 250;
const LISTED = { includeMcpMethods: true };

/** A daemon in another process, which may stop and start at any time. */
export class RemoteBackend implements Backend {
  readonly conversations = new Conversations();
  readonly #daemon: Channel;
  /** Unlike a unary call, it carries a failure's details whole. */
  readonly #pipeline: Pipeline;
  readonly #ensureDaemon: () => Promise<void>;
  readonly #changes = new Listeners();
  #ensuring: Promise<void> | undefined;
  #isWatching = false;
  /** Kept only while a change would be heard of. */
  #tools: Promise<readonly BackendTool[]> | undefined;
  #wasAsked = false;
  #isReady = false;

  /** `ensureDaemon` runs before a request when the daemon has not been seen since it was last lost. */
  constructor(daemon: Channel, ensureDaemon: () => Promise<void>) {
    this.#daemon = daemon;
    this.#pipeline = new Pipeline(daemon);
    this.#ensureDaemon = ensureDaemon;
  }

  /** Listens for changes, across restarts, until aborted. It starts no daemon, so `tenon stop` holds. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        for await (const _ of this.#daemon.stub(ToolService).watchTools(LISTED, { signal })) {
          this.#isWatching = true;
          this.#tools = undefined;
          if (this.#wasAsked) this.#changes.emit();
        }
      } catch {
        // The next request meets the same fault, and has someone to tell.
      }
      this.#isWatching = false;
      this.#isReady = false;
      this.#tools = undefined;
      await sleep(RECONNECT_MS);
    }
  }

  watchTools(onChange: () => void): () => void {
    return this.#changes.add(onChange);
  }

  async listTools(): Promise<readonly BackendTool[]> {
    try {
      await this.ready();
      if (!this.#isWatching) return await this.#fetchTools();
      this.#tools ??= this.#fetchTools();
      return await this.#tools;
    } catch (error) {
      this.#tools = undefined;
      throw error;
    } finally {
      this.#wasAsked = true;
    }
  }

  async searchTools(query: ToolQuery, signal: AbortSignal): Promise<string[]> {
    await this.ready();
    return (await this.#daemon.stub(ToolService).searchTools(query, { signal })).tools.map(({ id }) => id);
  }

  async callTool(tool: string, inputJson: string, options: CallOptions): Promise<string> {
    const { signal, traceparent, onProgress, elicit } = options;
    const ended = elicit && new AbortController();
    return this.#pipeline
      .call(create(CallToolRequestSchema, { tool, inputJson, traceparent }), {
        signal,
        onProgress: onProgress && ((progress) => onProgress(create(ProgressSchema, progress))),
        onElicitation: ended && ((question) => elicit(question, ended.signal)),
      })
      .finally(() => ended?.abort()) as Promise<string>;
  }

  async loadMemory(signal: AbortSignal): Promise<string> {
    await this.ready();
    const memory = this.#daemon.stub(MemoryService);
    return (await memory.loadMemory({ format: LoadFormat.MARKDOWN }, { signal })).text;
  }

  async ready(): Promise<void> {
    if (this.#isReady) return;
    this.#ensuring ??= this.#ensureDaemon().finally(() => {
      this.#ensuring = undefined;
    });
    await this.#ensuring;
    this.#isReady = this.#isWatching;
  }

  async #fetchTools(): Promise<BackendTool[]> {
    const tools: BackendTool[] = [];
    let pageToken = "";
    do {
      const page = await this.#daemon.stub(ToolService).listTools({ ...LISTED, pageToken });
      for (const { id, alias, definition = create(ToolDefinitionSchema) } of page.tools) {
        tools.push({ id, alias, definition });
      }
      pageToken = page.nextPageToken;
    } while (pageToken);
    return tools;
  }
}
