import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { type Document, type ImportDocumentResponse, ImportService } from "#gen/import";
import { TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { amended, hasReason } from "../../base/errors.js";
import type { StackOption } from "../input/options.js";
import { reportFailure } from "../terminal/failure.js";
import type { JsonOption } from "../terminal/json.js";
import { note, oneLine, print } from "../terminal/output.js";
import { untilReady, uploadFile } from "./import-file.js";
import { readPages } from "./lookup.js";

interface ReadOptions {
  readonly format?: string | undefined;
  readonly delimiter?: string | undefined;
  readonly headerRow?: number | undefined;
  readonly encoding?: string | undefined;
}

export interface ImportOptions extends ReadOptions, StackOption, JsonOption {
  readonly name?: string;
  readonly root?: string;
  readonly sync?: boolean;
}

/** A document that a path had before this import. */
interface Version {
  readonly sha256: string;
  readonly document: Document;
}

/** This keeps the daemon's threads busy, and leaves room in its queue for others. */
const MAX_UNFINISHED = 4;
const PAGE_SIZE = 1000;

/** Imports the files of one root, and says what became of each. One bad file does not stop the rest. */
export class RootImport {
  readonly counts = { imported: 0, unchanged: 0, removed: 0, failed: 0 };
  readonly #daemon: Channel;
  readonly #root: string;
  readonly #options: ImportOptions;
  readonly #earlier = new Map<string, Version[]>();
  readonly #unfinished: { path: string; upload: ImportDocumentResponse }[] = [];
  /** The document that each path has now. */
  readonly #current = new Map<string, Document>();

  constructor(daemon: Channel, root: string, options: ImportOptions) {
    this.#daemon = daemon;
    this.#root = root;
    this.#options = options;
  }

  async listEarlier(): Promise<void> {
    const request = { root: this.#root, stackId: this.#options.stack, pageSize: PAGE_SIZE };
    const { items } = await readPages(
      ({ pageToken }) => this.#daemon.stub(ImportService).listDocumentPaths({ ...request, pageToken }),
      (page) => page.paths,
    );
    for (const { path, sha256, document } of items) {
      if (document) this.#earlier.set(path, [...(this.#earlier.get(path) ?? []), { sha256, document }]);
    }
  }

  /** Gives the path's document if that has the file's bytes, in which case the file needs no upload. */
  async skipUnchanged(file: string, path: string): Promise<Document | undefined> {
    const versions = this.#earlier.get(path);
    if (!versions) return undefined;
    // The upload reports a file that cannot be read.
    const sha256 = await hashFile(file).catch(() => undefined);
    const same = versions.find((it) => it.sha256 === sha256 && it.document.state === "ready")?.document;
    if (!same) return undefined;
    this.#current.set(path, same);
    this.counts.unchanged += 1;
    return same;
  }

  /** Uploads go one at a time, so that the first of several equal files gives the document its name. */
  async add(file: string, path: string, reading: ReadOptions): Promise<void> {
    const { stack: stackId, sync: replace } = this.#options;
    try {
      const first = { ...reading, name: path, root: this.#root, replace, stackId };
      this.#unfinished.push({ path, upload: await uploadFile(this.#daemon, file, first) });
    } catch (error) {
      // A name that is too long is one file's fault, unlike any other field.
      const isName = error instanceof TenonError && error.violations.some((it) => it.path === "/name");
      if (!isName) return this.fail(error);
      this.#report(amended(error, { message: `Cannot import ${file}: ${error.message}` }));
    }
    if (this.#unfinished.length >= MAX_UNFINISHED) await this.#finishOldest();
  }

  /** Reports the fault of one file, and throws any other. */
  fail(error: unknown): void {
    if (!(error instanceof TenonError && error.reason.startsWith("DOCUMENT_"))) throw error;
    this.#report(error);
  }

  /**
   * Waits for the uploads. A sync then takes out the paths that are gone, last of all, so that a file that was
   * renamed keeps its document.
   */
  async finish(isGone: (path: string) => boolean = () => false): Promise<Document[]> {
    while (this.#unfinished.length > 0) await this.#finishOldest();
    if (this.#options.sync) await this.#removeOutdated(isGone);
    return [...this.#current.values()];
  }

  #report(error: TenonError): void {
    this.counts.failed += 1;
    process.exitCode = reportFailure(error);
  }

  async #finishOldest(): Promise<void> {
    const oldest = this.#unfinished.shift();
    if (!oldest) return;
    const { path, upload } = oldest;
    const { stack: stackId, sync } = this.#options;
    const ready = await untilReady(this.#daemon, upload, { name: path, stackId }).catch((error: unknown) =>
      this.fail(error),
    );
    if (!ready) return;
    this.#current.set(path, ready);
    this.counts.imported += 1;
    for (const warning of ready.warnings) note(`warning: ${path}: ${warning}`);
    const { id, name, chunkCount } = ready;
    if (upload.operationId === undefined) await this.#say(`${path} is there already, as ${name} (${id})`);
    else await this.#say(`Imported ${path}: ${chunkCount} ${chunkCount === 1 ? "chunk" : "chunks"} (${id})`);
    if (upload.sameNameId === undefined) return;
    const advice = sync
      ? "It came from elsewhere, so it stays"
      : "--sync replaces one that came from the same place";
    warnOfLeftover(
      `${path}: a document of this name has other content, and searches find both. ${advice}`,
      upload.sameNameId,
    );
  }

  async #removeOutdated(isGone: (path: string) => boolean): Promise<void> {
    const imports = this.#daemon.stub(ImportService);
    const { stack: stackId } = this.#options;
    /** The path that each document lost. */
    const outdated = new Map<string, string>();
    for (const [path, versions] of this.#earlier) {
      const current = this.#current.get(path);
      // A file that failed keeps what it had.
      if (!current && !isGone(path)) continue;
      for (const { document } of versions.filter(({ document }) => document.id !== current?.id)) {
        await imports.deleteDocumentPath({ root: this.#root, path, documentId: document.id, stackId });
        outdated.set(document.id, path);
      }
      if (current) continue;
      this.counts.removed += 1;
      await this.#say(`Removed ${path}`);
    }
    const inUse = new Set([...this.#current.values()].map(({ id }) => id));
    const renamed = new Map<string, Document>();
    for (const [id, path] of outdated) {
      const kept = await imports.getDocument({ id, stackId }).catch((error: unknown) => {
        if (!hasReason(error, "DOCUMENT_NOT_FOUND")) throw error;
      });
      if (!kept) continue;
      if (inUse.has(id)) renamed.set(id, kept);
      else
        warnOfLeftover(
          `${path}: its earlier content stays, since another path or import has the same bytes`,
          id,
        );
    }
    for (const [path, document] of this.#current)
      this.#current.set(path, renamed.get(document.id) ?? document);
  }

  async #say(line: string): Promise<void> {
    if (!this.#options.json) await print(oneLine(line));
  }
}

function warnOfLeftover(message: string, id: string): void {
  note(oneLine(`warning: ${message}. To delete it: tenon document delete ${id}`));
}

async function hashFile(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const bytes of createReadStream(file)) hash.update(bytes);
  return hash.digest("hex");
}
