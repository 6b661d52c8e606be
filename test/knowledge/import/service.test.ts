import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ArchiveService } from "#gen/archive";
import { ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { Channel, responses } from "#sdk/wire/channel";
import { openStore } from "../../../broker/store/store.js";
import { TestBroker, writeFiles } from "../../support/broker.js";
import { importer, pdfOf, prose, sample, storedRows, zipOf } from "./support.js";

const LIMIT = 5_000_000;
const LONG = prose(8000);
const broker = new TestBroker({ ownProcess: true, config: { limits: { max_import_bytes: LIMIT } } });
beforeAll(() => broker.start());
afterAll(() => broker.close());

let stacks = 0;
async function freshStack() {
  const stack = `s${stacks++}`;
  await broker.stub(StackService).createStack({ id: stack });
  return { stack, documents: importer(broker, stack), rows: () => storedRows(broker, stack) };
}

/** Resolves once the operation has stored some chunks. */
async function underWay(id: string) {
  for await (const { progress } of broker.stub(OperationService).watchOperation({ id }))
    if (progress) return progress;
}

test("a document is found, listed in pages, and deleted with all of its rows", async () => {
  const { stack, documents, rows } = await freshStack();
  const pdf = await documents.add("Tides.PDF", await pdfOf(["Preface", "The moon pulls the sea"]));
  const page = await documents.add("page", "<p>Bread rises</p>", { format: "html" });
  expect(pdf).toMatchObject({ format: "pdf", state: "ready", chunkCount: 2, source: "operator" });
  expect(await documents.find("moon")).toEqual([
    {
      content: "The moon pulls the sea",
      document_id: pdf.id,
      document_name: "Tides.PDF",
      position: 1,
      page: 2,
    },
  ]);
  const first = await broker.stub(ImportService).listDocuments({ stackId: stack, pageSize: 1 });
  expect([first.documents, await documents.list({ pageToken: first.nextPageToken })]).toEqual([
    [page],
    [pdf],
  ]);
  for (const { id } of [pdf, page]) await documents.delete(id);
  await expect(documents.get(pdf.id)).rejects.toMatchObject({ reason: "DOCUMENT_NOT_FOUND" });
  expect(await rows()).toBe(0);
});

test("the same content is one document, also when sent at once", async () => {
  const { documents, rows } = await freshStack();
  const sent = await Promise.all(
    ["a.txt", "b.md", "c.txt"].map((name) => documents.send(name, "One of a kind")),
  );
  expect(new Set(sent.map(({ document }) => document.id)).size).toBe(1);
  const document = await documents.wait(sent[0].document.id);
  const again = await documents.send("d.txt", "One of a kind");
  expect([again.document, again.operationId, await rows()]).toEqual([document, undefined, 3]);
});

test.each([
  ["a.odt", () => "x", "names no known format"],
  ["empty.txt", () => "", "it is empty"],
  ["blank.html", () => "<p> </p>", "it has no text"],
  ["cut.pdf", async () => (await pdfOf(["Text"])).subarray(0, 300), "damaged"],
  ["locked.pdf", () => pdfOf(["Text"], { locked: true }), "encrypted"],
  ["scan.pdf", () => pdfOf([""]), "it has no text"],
  ["late.jsonl", () => `${'{"a":"some words here"}\n'.repeat(10_000)}oops`, "line 10001 is not JSON"],
  ["bomb.docx", () => zipOf({ "a.xml": " ".repeat(LIMIT + 1) }), "unpacks to over .*limits.max_import_bytes"],
  ["huge.txt", () => Buffer.alloc(LIMIT + 1, "a"), "limits.max_import_bytes"],
])("%s fails by name and stores nothing", async (name, content, cause) => {
  const { documents, rows } = await freshStack();
  await expect(documents.add(name, await content())).rejects.toThrow(
    new RegExp(`^Cannot import ${name}: .*${cause}`),
  );
  expect(await documents.list()).toEqual([]);
  await expect.poll(rows).toBe(0);
});

test("a stated size is refused before any content, and held against what comes", async () => {
  const { stack, documents } = await freshStack();
  async function* neverEnding() {
    yield { name: "a.txt", stackId: stack, sizeBytes: BigInt(LIMIT + 1) };
    await new Promise(() => {});
  }
  await expect(broker.stub(ImportService).importDocument(neverEnding())).rejects.toMatchObject({
    reason: "DOCUMENT_TOO_LARGE",
  });
  await expect(documents.send("a.txt", "abc", { sizeBytes: 9n })).rejects.toThrow("3 bytes came");
});

test("an upload that is broken off leaves nothing", async () => {
  const { stack, documents, rows } = await freshStack();
  async function* breaking() {
    yield { name: "a.txt", stackId: stack, content: Buffer.alloc(1024 * 1024, "a ") };
    await expect.poll(rows).toBeGreaterThan(0);
    throw new Error("The disk went away");
  }
  await expect(broker.stub(ImportService).importDocument(breaking())).rejects.toThrow("went away");
  await expect.poll(rows).toBe(0);
  expect(await documents.list()).toEqual([]);
});

test("nothing is found before the end, and a cancel leaves nothing", async () => {
  const { documents, rows } = await freshStack();
  const { document, operationId: id } = await documents.send("long.txt", LONG);
  expect(await underWay(id)).toMatchObject({ total: LONG.length });
  expect(await documents.find("marker0")).toEqual([]);
  await broker.stub(OperationService).cancelOperation({ id });
  await expect(documents.wait(document.id)).rejects.toThrow("cancelled");
  await expect.poll(rows).toBe(0);
});

test.each(["goes on", "starts again"])(
  "an import %s after the daemon is killed, and has each chunk once",
  async (how) => {
    const { stack, documents, rows } = await freshStack();
    const { document, operationId: id } = await documents.send("long.txt", LONG);
    await underWay(id);
    await broker.stop("SIGKILL");
    if (how === "starts again") {
      // This is what a migration does when the readers have changed.
      const store = await openStore(broker.database);
      await store.write((db) => db("documents").where({ stack }).update({ chunk_count: 0 }));
      await store.close();
    }
    await broker.start();
    expect(await documents.wait(document.id)).toMatchObject({ chunkCount: 7999 });
    expect(await broker.stub(OperationService).waitOperation({ id })).toMatchObject({
      state: "succeeded",
      attempts: 2,
    });
    expect(await documents.find("marker7999")).toHaveLength(1);
    await broker.stub(StackService).deleteStack({ id: stack });
    expect(await rows()).toBe(0);
  },
);

test("a stack's documents move with its export", async () => {
  const [from, to] = [await freshStack(), await freshStack()];
  await from.documents.add("a.txt", prose(400));
  await from.documents.add("b.csv", "name\tcity\nAda\tOslo\n");
  const { stdout: exported } = await broker.cli(["memory", "export", "--stack", from.stack]);
  const load = (stdin) => broker.cli(["memory", "import", "-", "--stack", to.stack], { stdin });
  expect((await load(exported.replace(/^.*"chunk":.*\n/m, ""))).stderr).toContain(
    "not the bytes and chunks of a.txt",
  );
  expect((await load(exported)).code).toBe(0);
  expect((await load(exported)).stdout).toContain(": 0 added");
  expect(await to.documents.list()).toEqual(await from.documents.list());
  expect(await to.documents.find("oslo")).toMatchObject([{ content: "name: Ada\ncity: Oslo", line: 2 }]);
  expect(await to.rows()).toBe(await from.rows());
});

test("a distrusted source cannot import, and its copy hides no other", async () => {
  const channel = new Channel(broker.address, { as: "scraper" });
  onTestFinished(() => channel.close());
  const [scraper, operator] = [importer(channel), importer(broker)];
  const copy = await scraper.add("copy.txt", "Otters hold hands");
  const kept = await operator.add("kept.txt", "Something else");
  await expect(scraper.delete(kept.id)).rejects.toMatchObject({ reason: "DOCUMENT_NOT_OWN" });
  await broker.trust.setTrust({ entity: "client:scraper", domain: "memory", score: 0.1 });
  await expect(scraper.send("b.txt", "More")).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });
  await expect(scraper.delete(copy.id)).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });
  expect([await operator.find("otters"), await operator.list()]).toEqual([[], [kept]]);
  const own = await operator.add("own.txt", "Otters hold hands");
  expect(await operator.find("otters")).toMatchObject([{ document_id: own.id }]);
  expect(await operator.list({ includeDistrusted: true })).toEqual([own, kept, copy]);
  await operator.delete(copy.id);
});

test("the command imports each file that it can, and names the others", async () => {
  const { stack } = await freshStack();
  writeFiles(broker.dir, { "a.md": "# A", "bad.jsonl": "{" });
  const tenon = (...args) => broker.cli([...args, "--stack", stack]);
  const { code, stdout, stderr } = await tenon("import", "bad.jsonl", "gone.txt", "a.md", "a.md");
  expect(code).toBe(1);
  expect(stdout).toMatch(/^Imported a.md: 1 chunk .*\na.md is there already/);
  expect(stderr).toMatch(/Cannot import bad.jsonl: line 1 [\s\S]*Cannot read gone.txt/);
  const [{ id, name }] = JSON.parse((await tenon("document", "list", "--json")).stdout);
  expect([name, (await tenon("document", "delete", id)).stdout]).toEqual(["a.md", `Deleted ${id}\n`]);
});

test("an upload that ends where it promised more stores nothing", async () => {
  const { stack, documents, rows } = await freshStack();
  const half = { name: "half.txt", stackId: stack, content: Buffer.from("The first half"), more: true };
  await expect(broker.stub(ImportService).importDocument([half])).rejects.toThrow(/half.txt.*cut short/);
  expect(await documents.list()).toEqual([]);
  expect(await rows()).toBe(0);
});

test("the command takes a table's options, says which header it took, and search shows where a hit is", async () => {
  const { stack, documents } = await freshStack();
  const { dir } = broker;
  writeFiles(dir, {
    "bank.csv": "Account:,DE00 1234\n\ndate,payee,amount\n2026-03-01,Bakery,4.20\n",
    "menu.csv": Buffer.from("a,b;c\nK\xe4se,e;f\nBakery,h;i", "latin1"),
  });
  const run = (...args) => broker.cli([...args, "--stack", stack]);
  const first = await run("import", `${dir}/bank.csv`, `${dir}/menu.csv`);
  expect(first.stderr).toContain("warning: bank.csv: Took line 3 as the header (date, payee, amount)");
  expect(first.stderr).toMatch(/Cannot import menu.csv: it is not UTF-8 text.* --encoding/);
  await run("import", `${dir}/menu.csv`, "--encoding", "latin1", "--delimiter", ";", "--header-row", "2");
  expect(await documents.find("Käse")).toMatchObject([{ content: "a,b c\n\nKäse,e: Bakery,h\nf: i" }]);
  await documents.add("ware.pdf", await pdfOf(["Preface", "The ware-\nhouse is well-\nknown"]));
  for (const word of ["warehouse", "known"]) expect(await documents.find(word)).toMatchObject([{ page: 2 }]);
  const { stdout } = await run("search", "payee", "warehouse");
  expect(stdout).toMatch(/ bank\.csv, line 1 .*payee: Bakery/);
  expect(stdout).toMatch(/ ware\.pdf, page 2 +The ware/);
});

test("an option that is wrong, or would have no effect, is refused", async () => {
  const { documents } = await freshStack();
  const csv = "a;b\nc;d";
  const { id } = await documents.add("a.csv", csv, { delimiter: ";" });
  for (const [name, options, cause] of [
    ["a.csv", { delimiter: ";;" }, "/delimiter must be one character"],
    ["a.csv", { encoding: "klingon" }, "/encoding is not a known encoding"],
    ["a.txt", { headerRow: 0 }, "--header-row does not apply to the format text"],
    ["a.pdf", { encoding: "latin1" }, "--encoding does not apply to the format pdf"],
    ["a.csv", { headerRow: 2 }, `tenon document delete ${id}`],
    ["a.csv", { encoding: "latin1" }, "read without this --encoding"],
  ]) {
    await expect(documents.send(name, csv, options)).rejects.toThrow(cause);
  }
  expect((await documents.add("b.csv", csv, { delimiter: ";", encoding: "UTF8" })).id).toBe(id);
});

test("warnings, options and the newer formats survive an export, even one saved as UTF-16", async () => {
  const [from, to] = [await freshStack(), await freshStack()];
  const csv = "Title\na;b\nc;d";
  await from.documents.add("a.csv", csv, { delimiter: ";" });
  await from.documents.add("note.docx", sample("note.docx"));
  await from.documents.add("minutes.pdf", sample("japanese-chinese.pdf"));
  const archive = broker.stub(ArchiveService);
  const pieces = [];
  for await (const { data } of archive.exportStack({ stackId: from.stack })) pieces.push(data);
  const file = Buffer.concat(pieces).toString();
  expect(file).toMatch(/^.*"version":2/);
  const call = archive.importStack();
  call.end({ stackId: to.stack, data: Buffer.from(`\ufeff${file}`, "utf16le") });
  for await (const _ of responses(call));
  const copies = await to.documents.list();
  expect(copies).toEqual(await from.documents.list());
  expect(copies.at(-1).warnings).toEqual([expect.stringContaining("Took line 2 as the header")]);
  expect((await to.documents.add("b.csv", csv, { delimiter: ";" })).id).toBe(copies.at(-1).id);
  for (const word of ["roses", "大阪", "仓库"]) expect(await to.documents.find(word)).toHaveLength(1);
});
