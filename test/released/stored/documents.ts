import { PDFDocument } from "pdf-lib";
import { expect } from "vitest";
import { ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { SearchService } from "#gen/search";
import type { Home } from "../home.js";
import { BUSY, kind, some } from "./kind.js";

/** Long enough for many chunks. Each paragraph has a word of its own, such as "marker7". */
function prose(paragraphs: number): string {
  const filler = "the quick brown fox jumps over a lazy hound ".repeat(10);
  return Array.from({ length: paragraphs }, (_, index) => `${filler}marker${index}.`).join("\n\n");
}

const TEXTS = {
  "long.txt": prose(12),
  "guide.md": "# Guide\n\nA physician lives in Zürich.",
  "page.html": "<h1>Page</h1><p>An automobile &amp; a cart</p>",
  "table.csv": "town,coin\nBergen,cash\n",
  "rows.jsonl": '{"text":"A feline on a roof"}\n',
};

async function pdf(): Promise<Uint8Array> {
  const document = await PDFDocument.create();
  for (const text of ["First leaf", "Second leaf"]) document.addPage().drawText(text);
  return document.save();
}

function upload(home: Home, name: string, content: string | Uint8Array, stackId?: string) {
  return home.stub(ImportService).importDocument([{ name, stackId, content: Buffer.from(content) }]);
}

async function find(home: Home, query: string, stackId?: string) {
  return (await home.stub(SearchService).search({ query, stackId, mode: "keyword", corpora: ["chunks"] }))
    .hits;
}

/** Their chunks are compared with the search indexes, and their bytes with the export. */
export const documents = kind({
  name: "documents",
  since: "0.1.0",
  async fill({ home }) {
    const files = { ...TEXTS, "leaves.pdf": await pdf(), "broken.pdf": "%PDF-1.7 and no more" };
    const imports: Record<string, { id?: string; operationId?: string }> = {};
    for (const [name, content] of Object.entries(files)) {
      const { document, operationId } = await upload(home, name, content);
      const { state } = await home.stub(OperationService).waitOperation({ id: operationId });
      expect(state, name).toBe(name === "broken.pdf" ? "failed" : "succeeded");
      imports[name] = { id: document?.id, operationId };
    }
    return imports;
  },
  async read({ home }, imports) {
    const service = home.stub(ImportService);
    const operations = Object.values(imports).map(({ operationId: id }) =>
      home.stub(OperationService).getOperation({ id }),
    );
    return {
      operations: await Promise.all(operations),
      documents: some((await service.listDocuments({})).documents),
      failure: await service
        .getDocument({ id: imports["broken.pdf"]?.id, wait: true })
        .catch(({ code, reason, message }) => ({ code, reason, message })),
    };
  },
  tests: {
    async "the same content is still one document"({ home }, imports) {
      const { document } = await upload(home, "again.md", TEXTS["guide.md"]);
      expect(document).toMatchObject({ id: imports["guide.md"]?.id, state: "ready" });
    },
    async "a deleted document leaves the index"({ home }, imports) {
      expect(await find(home, "marker7")).not.toEqual([]);
      await home.stub(ImportService).deleteDocument({ id: imports["long.txt"]?.id });
      expect(await find(home, "marker7")).toEqual([]);
    },
  },
});

export const unfinishedImport = kind({
  name: "an import that was accepted just before the end",
  since: "0.1.0",
  fill: async ({ home }) => (await upload(home, "late.txt", prose(300), BUSY)).document?.id,
  tests: {
    async "it becomes ready, with each chunk once"({ home }, id) {
      const document = await home.stub(ImportService).getDocument({ id, stackId: BUSY, wait: true });
      expect(document.state).toBe("ready");
      for (const word of ["marker0", "marker299"]) expect(await find(home, word, BUSY)).toHaveLength(1);
    },
  },
});
