import { createReadStream } from "node:fs";
import { appendFile, mkdir, mkdtemp, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { TrustChange, TrustRaises } from "#gen/archive";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import { stackScope } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import type { LineBatch } from "./format.js";
import type { Importer, ImportTarget, LineType } from "./lines/line-type.js";
import { resolveTrustRaises } from "./trust-guard.js";

interface Progress {
  readonly done: number;
  readonly total?: number;
  readonly message: string;
}

interface Job extends Caller {
  readonly signal: AbortSignal;
}

/** Takes the next bytes of a file, and resolves when it is ready for more. */
type Sink = (data: Uint8Array, progress: Progress) => Promise<void>;

interface ImportOptions {
  readonly stackId: string | undefined;
  readonly trustRaises: TrustRaises;
  onProgress(progress: Progress): void;
}

interface Counts {
  added: number;
  skipped: number;
}

interface Imported extends Counts {
  readonly stackId: string;
  readonly trustChanges: TrustChange[];
}

interface Deps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly workers: WorkerPool;
  /** A folder of the archive's own, for files on their way in or out. */
  readonly scratchDir: string;
}

const CHUNK_BYTES = 256 * 1024;

/** Exports, imports and backs up stacks. Each streams, so its memory does not grow with the stack. */
export class Archive {
  readonly #deps: Deps;

  private constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Deletes the scratch files that a killed daemon left behind. */
  static async open(deps: Deps): Promise<Archive> {
    await rm(deps.scratchDir, { recursive: true, force: true });
    return new Archive(deps);
  }

  async export(job: Job, stackId: string | undefined, sink: Sink): Promise<void> {
    const stack = this.#stack(job, stackId);
    const { exportLines } = await import("./format.js");
    await this.#deps.store.snapshot(async (db) => {
      let done = 0;
      for await (const lines of exportLines(db, stack)) {
        done += lines.length;
        const bytes = Buffer.from(`${lines.join("\n")}\n`);
        for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
          job.signal.throwIfAborted();
          await sink(bytes.subarray(start, start + CHUNK_BYTES), { done, message: "lines exported" });
        }
      }
    });
  }

  /** The file is checked and copied to disk first, so that a slow sender never blocks other writes. */
  async import(job: Job, bytes: AsyncIterable<Uint8Array>, options: ImportOptions): Promise<Imported> {
    const { store, trust, workers } = this.#deps;
    const run = workers.for(job.principal.id);
    const stack = this.#stack(job, options.stackId);
    const { parseExport } = await import("./format.js");
    return this.#withScratchFile(async (file) => {
      let total = 0;
      for await (const { lines } of parseExport(copiedTo(file, bytes), run)) {
        total += lines.length;
        options.onProgress({ done: total, message: "lines checked" });
      }
      const result = await trust.change(
        "ImportStack",
        async (db, before) => {
          // The stack may have been deleted while the file came in.
          this.#stack(job, stack);
          const batches = parseExport(createReadStream(file), run);
          const target = {
            db,
            textIndex: store.textIndex,
            stack,
            run,
            distrusted: trust.distrustedSources(),
          };
          const counts = await storeAll(batches, target, (done) => {
            job.signal.throwIfAborted();
            options.onProgress({ done, total, message: "lines stored" });
          });
          const trustChanges = await resolveTrustRaises(db, before, options.trustRaises);
          return { ...counts, trustChanges };
        },
        [stackScope(stack)],
      );
      return { ...result, stackId: stack };
    });
  }

  backUp(job: Job, sink: Sink): Promise<void> {
    return this.#withScratchFile(async (file) => {
      await sink(new Uint8Array(), { done: 0, message: "copying the database" });
      await this.#deps.store.copyTo(file);
      const total = (await stat(file)).size;
      let done = 0;
      for await (const data of createReadStream(file, { highWaterMark: CHUNK_BYTES })) {
        job.signal.throwIfAborted();
        done += data.length;
        await sink(data, { done, total, message: "bytes copied" });
      }
    });
  }

  #stack(caller: Caller, named: string | undefined): string {
    const stack = this.#deps.stacks.resolve(caller, named);
    if (stack !== undefined) return stack;
    throw brokerError("NO_STACK", "No stack is active. Name one with --stack");
  }

  async #withScratchFile<Result>(use: (file: string) => Promise<Result>): Promise<Result> {
    const { scratchDir } = this.#deps;
    const dir = await mkdir(scratchDir, { recursive: true, mode: 0o700 })
      .then(() => mkdtemp(join(scratchDir, "job-")))
      .catch(cannotWrite(scratchDir));
    try {
      return await use(join(dir, "file"));
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }
}

async function* copiedTo(file: string, bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    await appendFile(file, chunk).catch(cannotWrite(file));
    yield chunk;
  }
}

async function storeAll(
  batches: AsyncIterable<LineBatch>,
  target: ImportTarget,
  onStored: (lines: number) => void,
): Promise<Counts> {
  const importers = new Map<LineType, Importer>();
  let done = 0;
  let added = 0;
  for await (const { type, lines } of batches) {
    const importer = importers.get(type) ?? type.importer(target);
    importers.set(type, importer);
    added += await importer.store(lines);
    done += lines.length;
    onStored(done);
  }
  for (const importer of importers.values()) await importer.finish?.();
  return { added, skipped: done - added };
}

function cannotWrite(path: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    const reason = cause.code === "ENOSPC" ? "DISK_FULL" : "SCRATCH_UNAVAILABLE";
    throw brokerError(reason, `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  };
}
