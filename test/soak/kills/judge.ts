import { readFileSync } from "node:fs";
import { ImportService } from "#gen/import";
import { type Operation, OperationService } from "#gen/operations";
import { SearchService } from "#gen/search";
import { messageOf } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import type { Ledger } from "../ledger.js";
import { readAll } from "../writes.js";
import { STEPS, type Work } from "./work.js";

const LAST_WORK_MS = 120_000;

/** Checks what became of the accepted imports and runs, on a daemon that is no longer killed. */
export class Judge {
  /** How often each outcome came about. */
  readonly counts = new Map<string, number>();
  readonly #channel: Channel;
  readonly #ledger: Ledger;
  readonly #work: Work;

  constructor(channel: Channel, ledger: Ledger, work: Work) {
    this.#channel = channel;
    this.#ledger = ledger;
    this.#work = work;
  }

  /** `chunkCount` is that of a document whose import met no kill. */
  async judge(chunkCount: number): Promise<void> {
    await this.#drain();
    await this.#judgeImports(chunkCount);
    await this.#judgeRuns(this.#judgeCalls());
  }

  /** Work whose acknowledgement was lost in a kill has to end too. */
  async #drain(): Promise<void> {
    const operations = this.#channel.stub(OperationService);
    const deadline = Date.now() + LAST_WORK_MS;
    for (const state of ["queued", "running"]) {
      const open = await readAll(async (pageToken) => {
        const page = await operations.listOperations({ state, pageToken });
        return { items: page.operations.map(({ id, kind }) => [id, kind]), next: page.nextPageToken };
      });
      for (const [id, kind] of open) {
        await operations
          .waitOperation({ id }, { timeoutMs: Math.max(1000, deadline - Date.now()) })
          .catch(() => this.#ledger.problem(`An operation of the kind ${kind} never ended`));
      }
    }
  }

  async #judgeImports(chunkCount: number): Promise<void> {
    const queued = await readAll(async (pageToken) => {
      const page = await this.#channel.stub(OperationService).listOperations({ kind: "import", pageToken });
      return { items: page.operations.map(({ name, id }) => [name, id]), next: page.nextPageToken };
    });
    const documents = await readAll(async (pageToken) => {
      const page = await this.#channel.stub(ImportService).listDocuments({ pageToken });
      return { items: page.documents.map((document) => [document.id, document]), next: page.nextPageToken };
    });
    for (const { name, state, chunkCount: stored } of documents.values()) {
      // The daemon deletes these after ten minutes, since another broker could still be at work on one.
      if (!queued.has(name) && state === "importing") this.#count("Uploads killed before they were queued");
      else if (state !== "ready" || stored !== chunkCount)
        this.#ledger.problem(`A document of ${chunkCount} chunks was left ${state} with ${stored}`);
    }
    for (const { key, documentId, operationId } of this.#work.imports) {
      const operation = await this.#ended("Imports", operationId, ["CRASH_LOOP"]);
      const { hits } = await this.#channel.stub(SearchService).search({ query: key, corpora: ["chunks"] });
      const isStored = documents.has(documentId);
      if (hits.length !== Number(isStored))
        this.#ledger.problem(
          `The text of a ${isStored ? "stored" : "missing"} document has ${hits.length} hits`,
        );
      if (operation?.state === "succeeded" && !isStored) this.#ledger.problem("An imported document is lost");
      // The last kill came after the document was ready, and before its operation had ended.
      if (operation?.state === "failed" && isStored) this.#count("Imports: failed, with the document whole");
    }
  }

  /** Gives the steps that began, in order, for each run's key. */
  #judgeCalls(): Map<string, string[]> {
    const calls = new Map<string, string[]>();
    for (const line of readFileSync(this.#work.marksFile, "utf8").split("\n").slice(0, -1)) {
      const [key = "", step = ""] = line.split(" ");
      const earlier = calls.get(key) ?? [];
      calls.set(key, [...earlier, step]);
      const isRepeat = earlier.includes(step);
      if (isRepeat && !isRepeatable(key)) this.#ledger.problem("A step without retries ran twice");
      if (earlier.some((other) => Number.parseInt(other, 10) > Number.parseInt(step, 10)))
        this.#ledger.problem("A step ran again after it had finished");
      this.#count(
        `Calls of the ${isRepeatable(key) ? "idempotent" : "other"} tool: ${isRepeat ? "repeated" : "first"}`,
      );
    }
    return calls;
  }

  async #judgeRuns(calls: Map<string, string[]>): Promise<void> {
    for (const [id, key] of this.#work.runs) {
      const run = isRepeatable(key)
        ? await this.#ended("Runs of the idempotent tool", id, ["CRASH_LOOP"])
        : await this.#ended("Runs of the other tool", id, ["CRASH_LOOP", "INTERRUPTED"]);
      if (run?.state !== "succeeded") continue;
      if (JSON.parse(run.outputJson).key !== key) this.#ledger.problem("A run has the wrong output");
      if (!STEPS.every((step) => calls.get(key)?.includes(step)))
        this.#ledger.problem("A run succeeded without one of its steps");
    }
  }

  /** The operation, which must have succeeded, or failed for one of the reasons. */
  async #ended(kind: string, id: string, reasons: string[]): Promise<Operation | undefined> {
    try {
      const operation = await this.#channel.stub(OperationService).getOperation({ id });
      const { state, failure, attempts } = operation;
      const outcome = state === "failed" ? `failed with ${failure?.reason}` : state;
      if (state === "succeeded") {
        this.#count(
          `${kind}: succeeded, started ${["once", "twice"][attempts - 1] ?? "three times or more"}`,
        );
      } else if (state === "failed" && reasons.includes(failure?.reason ?? ""))
        this.#count(`${kind}: ${outcome}`);
      else this.#ledger.problem(`${kind}: ${outcome}: ${failure?.message.slice(0, 200)}`);
      return operation;
    } catch (error) {
      this.#ledger.problem(`${kind}: an accepted one is lost: ${messageOf(error).replace(id, "ID")}`);
      return undefined;
    }
  }

  #count(outcome: string): void {
    this.counts.set(outcome, (this.counts.get(outcome) ?? 0) + 1);
  }
}

function isRepeatable(key: string): boolean {
  return key.startsWith("repeatable");
}
