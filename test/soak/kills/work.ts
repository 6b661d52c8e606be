import { setTimeout as sleep } from "node:timers/promises";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { messageOf } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import type { Ledger } from "../ledger.js";
import type { Random } from "../random.js";

/** A run's calls, in order. The digit is a call's stage, and those of one stage run together. */
export const STEPS = ["1", "2a", "2b", "2c", "3"];
const TOOLS = ["once", "repeatable"] as const;
const SETTLE_LIMIT_MS = 60_000;

interface Import {
  readonly key: string;
  readonly documentId: string;
  readonly operationId: string;
}

/** The load on a daemon that is about to be killed, and all of it that was acknowledged. */
export class Work {
  readonly imports: Import[] = [];
  /** For each run's id, its key, which begins with the name of its tool. */
  readonly runs = new Map<string, string>();
  /** The requests that a kill left without an answer. */
  unanswered = 0;
  readonly marksFile: string;
  readonly #ledger: Ledger;
  /** The accepted operations that are not yet known to have ended. */
  readonly #open: string[] = [];
  #keys = 0;

  constructor(ledger: Ledger, marksFile: string) {
    this.#ledger = ledger;
    this.marksFile = marksFile;
  }

  /** Writes memories until `killed` aborts. Two runs, and perhaps an import, begin at random moments of `lifeMs`. */
  async send(channel: Channel, random: Random, lifeMs: number, killed: AbortSignal): Promise<void> {
    const attempt = async (kind: string, request: () => Promise<unknown>): Promise<void> => {
      if (killed.aborted) return;
      await request().catch((error: unknown) => {
        if (killed.aborted) this.unanswered++;
        else this.#ledger.problem(`${kind} failed while the daemon ran: ${messageOf(error).slice(0, 200)}`);
      });
    };
    const sometime = async (kind: string, request: () => Promise<unknown>): Promise<void> => {
      await sleep(random.below(lifeMs + 1));
      await attempt(kind, request);
    };
    const writer = async (): Promise<void> => {
      while (!killed.aborted) await attempt("A write", () => this.#write(channel)).then(() => sleep(10));
    };
    await Promise.all([
      writer(),
      writer(),
      random.below(2) === 0 && sometime("An import", () => this.import(channel)),
      ...TOOLS.map((tool) => {
        const ms = random.below(30);
        return sometime("A run", () => this.#run(channel, tool, ms));
      }),
    ]);
  }

  /** Waits until all that has been accepted so far has ended. */
  async settle(channel: Channel): Promise<void> {
    const operations = channel.stub(OperationService);
    const options = { timeoutMs: SETTLE_LIMIT_MS };
    await Promise.all(this.#open.splice(0).map((id) => operations.waitOperation({ id }, options)));
  }

  /** Every document has the same shape, and so the same number of chunks. Its key is its last word. */
  async import(channel: Channel): Promise<Import> {
    const key = this.#key("document");
    const text = `${`${"the quick brown fox jumps over a lazy dog ".repeat(12)}\n\n`.repeat(20)}${key}`;
    const { document, operationId = "" } = await channel
      .stub(ImportService)
      .importDocument([{ name: `${key}.txt`, content: Buffer.from(text) }]);
    const accepted = { key, documentId: document?.id ?? "", operationId };
    this.imports.push(accepted);
    this.#open.push(operationId);
    return accepted;
  }

  async #write(channel: Channel): Promise<void> {
    const content = this.#key("note");
    const records = [{ kind: { case: "note", value: { content } } as const }];
    const { ids } = await channel.stub(MemoryService).writeMemories({ records });
    this.#ledger.memories.set(ids[0] ?? "", content);
  }

  async #run(channel: Channel, tool: string, ms: number): Promise<void> {
    const key = this.#key(tool);
    const call = (step: string, from: string): object => ({
      tool: `steps.${tool}`,
      input: { file: this.marksFile, key: `{{ ${from}.key }}`, step, ms },
    });
    const steps = [
      { id: "first", ...call("1", "inputs") },
      { id: "each", for_each: STEPS.slice(1, -1), ...call("{{ item }}", "steps.first") },
      { id: "last", ...call("3", "steps.each[2]") },
    ];
    const workflow = { case: "source", value: { yaml: JSON.stringify({ name: tool, steps }) } } as const;
    const events = channel
      .stub(WorkflowService)
      .runWorkflow({ workflow, inputJson: JSON.stringify({ key }) });
    for await (const { event } of events) {
      if (event.case !== "started") continue;
      this.runs.set(event.value.id, key);
      this.#open.push(event.value.id);
      return;
    }
  }

  #key(kind: string): string {
    return `${kind}${String(this.#keys++).padStart(8, "0")}`;
  }
}
