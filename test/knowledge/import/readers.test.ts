import fc from "fast-check";
import { expect, test } from "vitest";
import * as csv from "../../../broker/knowledge/import/readers/csv.js";
import * as html from "../../../broker/knowledge/import/readers/html.js";
import * as jsonl from "../../../broker/knowledge/import/readers/jsonl.js";
import * as pdf from "../../../broker/knowledge/import/readers/pdf.js";
import { readText } from "../../../broker/knowledge/import/readers/reader.js";
import { splitText } from "../../../broker/knowledge/import/split.js";
import { pdfOf, prose } from "./support.js";

const text = { read: readText };

async function chunksOf({ read }, content, partBytes = 65_536) {
  const bytes = Buffer.from(content);
  async function* parts() {
    for (let at = 0; at < bytes.length; at += partBytes) yield bytes.subarray(at, at + partBytes);
  }
  const chunks = [];
  for await (const section of read(parts())) {
    for await (const text of splitText(section.text)) chunks.push({ ...section.place, text });
  }
  return chunks;
}
const textsOf = async (...args) => (await chunksOf(...args)).map(({ text }) => text);

test("text is the same with a BOM and any line end, wherever its parts end", async () => {
  for (const saved of ["Né à\nOslo\n\n猫", "\ufeffNé à\r\nOslo\r\n\r\n\r\n猫\r\n", "Né à \rOslo\r\r猫\r"]) {
    expect(await textsOf(text, saved, 1)).toEqual(["Né à\nOslo\n\n猫"]);
  }
});

test("a long text is cut between paragraphs, and loses none", async () => {
  const chunks = await textsOf(text, prose(500));
  expect(chunks.filter((chunk) => !/marker\d+\.$/.test(chunk))).toEqual([]);
  expect(new Set(chunks.join(" ").match(/marker\d+/g)).size).toBe(500);
});

test("every word is in a chunk, and no chunk is empty or unbounded", async () => {
  const gap = fc.constantFrom(
    " ",
    "\n",
    "\r\n\r\n",
    " ".repeat(70_000),
    "\n".repeat(500),
    ` ${"x".repeat(30_000)} `,
  );
  const property = fc.asyncProperty(fc.array(gap, { maxLength: 12 }), async (gaps) => {
    const chunks = await textsOf(text, gaps.map((gap, index) => `${gap}w${index}`).join(""));
    expect(new Set(chunks.join(" ").match(/w\d+/g)).size).toBe(gaps.length);
    expect(chunks.filter(({ length }) => length === 0 || length > 10_000)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("HTML gives what a reader sees", async () => {
  const page = `<!doctype html><TITLE>Tea</TITLE><style>p{}</style><script>if (a<b) hidden()</script><!-- no -->
    <p>Fish &amp; <b>ch</b>ips,\r\n  caf&eacute;<br>next<p><img alt="A pot"><table><tr><td>a<td>b<tr><td>c</table>
    <pre>x\n  y</pre>`;
  const seen = "Tea\n\nFish & chips, café\nnext\n\nA pot\n\na b\nc\n\nx\n  y";
  expect(await textsOf(html, page)).toEqual([seen]);
  expect(await textsOf(html, page, 1)).toEqual([seen]);
});

test.each([
  ["clean", 'name,note\nAda,"1,5; x"\nBo,two\n'],
  ["a BOM and CRLF", '\ufeffname,note\r\nAda,"1,5; x"\r\nBo,two'],
  ["semicolons", 'name;note\nAda;"1,5; x"\nBo;two\n'],
  ["tabs", "name\tnote\nAda\t1,5; x\nBo\ttwo\n"],
  ["Excel's hint", 'sep=;\r\nname;note\r\nAda;"1,5; x"\r\nBo;two\r\n'],
  ["empty rows", '\n,\nname,note\n\nAda,"1,5; x"\n,\nBo,two\n\n'],
  ["an empty column", 'name,note,\nAda,"1,5; x",\nBo,two,\n'],
  ["spaces after commas", 'name, note\nAda, "1,5; x"\nBo, two\n'],
])("CSV with %s", async (_, saved) => {
  expect(await textsOf(csv, saved)).toEqual(["name: Ada\nnote: 1,5; x\n\nname: Bo\nnote: two"]);
});

test("a title above a table is not its header, and a chunk knows its line", async () => {
  const long = "word ".repeat(199).trim();
  expect(await chunksOf(csv, `Staff\n\nname,note\nAda,"a\r\nb"\n,${long}\n`)).toEqual([
    { line: 1, text: "Staff\n\nname: Ada\nnote: a\nb" },
    { line: 6, text: `note: ${long}` },
  ]);
});

test("JSON Lines keep their numbers and lose their escapes", async () => {
  const saved =
    '\ufeff\r\n{"id":12345678901234567890,"by":{"name":"Ren\\u00e9"},"tags":["a",1.50]}\r\n\r\n"b"';
  expect(await chunksOf(jsonl, saved, 7)).toEqual([
    { line: 2, text: "id: 12345678901234567890\nby: {name: René}\ntags: [a, 1.50]\n\nb" },
  ]);
});

test("a PDF's chunks know their pages", async () => {
  expect(await chunksOf(pdf, await pdfOf(["One\nline", "", "Three"]))).toEqual([
    { page: 1, text: "One\nline" },
    { page: 3, text: "Three" },
  ]);
});

test.each([
  [text, Buffer.from("caf\xe9", "latin1"), "not UTF-8"],
  [text, Buffer.from("plain", "utf16le"), "not UTF-8"],
  [csv, Buffer.from(`${"a,b\n".repeat(20_000)}\xe9,c`, "latin1"), "not UTF-8"],
  [csv, 'a,b\n1,2\n3,"open\n4,5\n', "never closed"],
  [jsonl, '{}\n\n{"a":}\n', "line 3 is not JSON"],
  [html, "<div>".repeat(10_001), "nested more than"],
])("fault %#", async (reader, content, cause) => {
  await expect(chunksOf(reader, content)).rejects.toThrow(cause);
});
