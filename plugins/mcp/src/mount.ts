import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Health, PluginContext } from "tenon-sdk";
import { connect, NO_TIMEOUT } from "./connect.js";
import { explain } from "./results.js";
import type { Target } from "./target.js";
import { adaptTool } from "./tools.js";

const PROBE_MS = 1500;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;

/** One connection to a server. When that is lost the process ends, and the broker starts another. */
export class Mount {
  readonly #target: Target;
  readonly #context: PluginContext;
  #client!: Client;
  #started = false;
  #stopping = false;
  #outage: string | undefined;
  #listing = false;
  #stale = false;
  #probe: Promise<string | undefined> | undefined;

  constructor(target: Target, context: PluginContext) {
    this.#target = target;
    this.#context = context;
  }

  async start(): Promise<void> {
    const { log } = this.#context;
    this.#client = await connect(this.#target, () => this.#onToolsChanged());
    this.#client.onerror = (error) => {
      if (this.#stopping || this.#outage) return;
      log.warn("MCP: %s", explain(error));
      if (this.#started && "url" in this.#target) void this.#check();
    };
    await this.#list();
    this.#started = true;
    this.#client.onclose = () => this.#lose("the connection was closed");
    void this.#keepListening();
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    const { transport } = this.#client;
    if (transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(PROBE_MS)]);
    }
    await this.#client.close();
  }

  async health(): Promise<Health> {
    const message = this.#outage ?? (await this.#check());
    const { transport } = this.#client;
    const details = {
      server: this.#client.getServerVersion(),
      revision: this.#client.getNegotiatedProtocolVersion(),
      pid: transport instanceof StdioClientTransport ? transport.pid : undefined,
    };
    return { healthy: message === undefined, message, details };
  }

  #onToolsChanged(): void {
    this.#stale = true;
    if (!this.#started || this.#listing) return;
    this.#list().catch((error) => this.#context.log.warn("The tools stay as they were: %s", explain(error)));
  }

  /** Goes on until no change was announced during the listing. */
  async #list(): Promise<void> {
    this.#listing = true;
    try {
      do {
        this.#stale = false;
        const { tools } = await this.#client.listTools(undefined, { ...NO_TIMEOUT, cacheMode: "refresh" });
        const usable = tools.filter(({ name, execution }) => {
          if (execution?.taskSupport !== "required") return true;
          this.#context.log.warn("The tool %s is left out: it runs only as an MCP task", name);
          return false;
        });
        this.#context.setTools(
          Object.fromEntries(usable.map((tool) => [tool.name, adaptTool(this.#client, tool)])),
        );
      } while (this.#stale);
    } finally {
      this.#listing = false;
    }
  }

  /** From the 2026 revision on, changes come on a subscription, which a server or a proxy may end. */
  async #keepListening(): Promise<void> {
    let subscription = this.#client.autoOpenedSubscription;
    while (subscription && (await subscription.closed) !== "local") {
      await sleep(PROBE_MS);
      try {
        subscription = await this.#client.listen({ toolsListChanged: true });
      } catch (error) {
        return this.#lose(explain(error));
      }
      this.#onToolsChanged();
    }
  }

  /** Gives what is wrong with the server, if anything. */
  #check(): Promise<string | undefined> {
    this.#probe ??= this.#ask().finally(() => {
      this.#probe = undefined;
    });
    return this.#probe;
  }

  async #ask(): Promise<string | undefined> {
    const client = this.#client;
    const options = { timeout: PROBE_MS };
    try {
      await (client.getProtocolEra() === "modern" ? client.discover(options) : client.ping(options));
      return undefined;
    } catch (error) {
      // A refusal is an answer too, and a silent server may only be busy.
      if (error instanceof ProtocolError) return undefined;
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
        return `The MCP server did not answer within ${PROBE_MS} ms`;
      this.#lose(explain(error));
      return this.#outage;
    }
  }

  #lose(why: string): void {
    if (this.#stopping || this.#outage) return;
    this.#outage = `The MCP server is gone: ${why}`;
    this.#context.log.error("%s", this.#outage);
    if ("url" in this.#target) void this.#restartOnReturn();
    else process.exit(1);
  }

  /** Restarting at once would use up the broker's few attempts within the first seconds of an outage. */
  async #restartOnReturn(): Promise<void> {
    await this.#client.close();
    for (let waitMs = FIRST_RETRY_MS; !this.#stopping; waitMs = Math.min(waitMs * 2, LAST_RETRY_MS)) {
      const client = await connect(this.#target, () => {}).catch(() => undefined);
      if (client) {
        this.#client = client;
        await this.stop();
        this.#context.log.info("The MCP server is back, so the plugin starts afresh");
        process.exit(1);
      }
      await sleep(waitMs);
    }
  }
}
