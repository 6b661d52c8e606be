import { readFileSync } from "node:fs";
import { strToU8, zipSync } from "fflate";
import { PDFDocument, PDFHexString } from "pdf-lib";
import { ImportService } from "#gen/import";
import { SearchService } from "#gen/search";
import { readChunks } from "../../../broker/knowledge/import/read.js";
import { openStore } from "../../../broker/store/store.js";

/** Reads a file as an import does, without a daemon. */
export async function readAs(format, content, { partBytes = 65_536, ...options } = {}) {
  const bytes = Buffer.from(content);
  async function* parts() {
    for (let at = 0; at < bytes.length; at += partBytes) yield bytes.subarray(at, at + partBytes);
  }
  const warnings = new Set<string>();
  const reading = { maxUnpackedBytes: 2 ** 24, warn: (message) => void warnings.add(message), ...options };
  const chunks = [];
  for await (const { place, text } of readChunks(format, parts(), reading)) chunks.push({ ...place, text });
  return { chunks, text: chunks.map(({ text }) => text).join("\n\n"), warnings: [...warnings] };
}

export function sample(name: string) {
  return readFileSync(new URL(`files/${name}`, import.meta.url));
}

export function zipOf(parts: Record<string, string>) {
  return Buffer.from(
    zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))),
  );
}

/** The import service as one caller uses it. `via` is a TestBroker or a Channel. */
export function importer(via, stackId?: string) {
  const rpcs = () => via.stub(ImportService);
  const send = (name: string, content: string | Uint8Array, first = {}) => {
    const bytes = Buffer.from(content);
    const requests = [{ name, stackId, ...first }];
    for (let at = 0; at < bytes.length; at += 100_000)
      requests.push({ content: bytes.subarray(at, at + 100_000) });
    return rpcs().importDocument(requests);
  };
  const wait = (id: string) => rpcs().getDocument({ id, stackId, wait: true });
  return {
    send,
    wait,
    add: async (name, content, first = {}) => wait((await send(name, content, first)).document.id),
    get: (id: string) => rpcs().getDocument({ id, stackId }),
    list: async (request = {}) => (await rpcs().listDocuments({ stackId, ...request })).documents,
    delete: (id: string) => rpcs().deleteDocument({ id, stackId }),
    async find(query: string, request = {}) {
      const { hits } = await via
        .stub(SearchService)
        .search({ query, stackId, corpora: ["chunks"], ...request });
      return hits.map(({ content, metadataJson }) => ({ content, ...JSON.parse(metadataJson) }));
    },
  };
}

/** How many rows of files, chunks and their index the stack has. */
export async function storedRows(broker, stack: string) {
  const store = await openStore(broker.database);
  try {
    const counts = ["document_parts", "document_chunks", "search_documents"].map(async (table) => {
      const [{ rows }] = await store.read((db) => db(table).where({ stack }).count({ rows: "*" }));
      return Number(rows);
    });
    return (await Promise.all(counts)).reduce((sum, count) => sum + count);
  } finally {
    await store.close();
  }
}

/** Each paragraph has a word of its own, such as "marker7". */
export function prose(paragraphs: number) {
  const filler = "the quick brown fox jumps over a lazy dog ".repeat(10);
  return Array.from({ length: paragraphs }, (_, index) => `${filler}marker${index}.`).join("\n\n");
}

export async function pdfOf(pages: string[], { locked = false } = {}) {
  const pdf = await PDFDocument.create();
  for (const text of pages) pdf.addPage().drawText(text, { x: 20, y: 700, size: 10 });
  if (locked) {
    // The empty password does not match these hashes, so a reader has to ask for one.
    const hash = PDFHexString.of("ab".repeat(32));
    const lock = pdf.context.obj({ Filter: "Standard", V: 1, R: 2, P: -4, O: hash, U: hash });
    Object.assign(pdf.context.trailerInfo, {
      Encrypt: pdf.context.register(lock),
      ID: pdf.context.obj([hash, hash]),
    });
  }
  return pdf.save({ useObjectStreams: false });
}
