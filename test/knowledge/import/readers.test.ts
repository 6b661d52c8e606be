import fc from "fast-check";
import { expect, test } from "vitest";
import { pdfOf, prose, readAs } from "./support.js";

const chunksOf = async (format, content, partBytes?: number) =>
  (await readAs(format, content, { partBytes })).chunks;
const textsOf = async (...args) => (await chunksOf(...args)).map(({ text }) => text);

test("text is the same with a BOM and any line end, wherever its parts end", async () => {
  for (const saved of ["Né à\nOslo\n\n猫", "\ufeffNé à\r\nOslo\r\n\r\n\r\n猫\r\n", "Né à \rOslo\r\r猫\r"]) {
    expect(await textsOf("text", saved, 1)).toEqual(["Né à\nOslo\n\n猫"]);
  }
});

test("a long text is cut between paragraphs, and loses none", async () => {
  const chunks = await textsOf("text", prose(500));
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
    const chunks = await textsOf("text", gaps.map((gap, index) => `${gap}w${index}`).join(""));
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
  expect(await textsOf("html", page)).toEqual([seen]);
  expect(await textsOf("html", page, 1)).toEqual([seen]);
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
  expect(await textsOf("csv", saved)).toEqual(["name: Ada\nnote: 1,5; x\n\nname: Bo\nnote: two"]);
});

test("a title above a table is not its header, and a chunk knows its line", async () => {
  const long = "word ".repeat(199).trim();
  expect(await chunksOf("csv", `Staff\n\nname,note\nAda,"a\r\nb"\n,${long}\n`)).toEqual([
    { line: 1, text: "Staff\n\nname: Ada\nnote: a\nb" },
    { line: 6, text: `note: ${long}` },
  ]);
});

test("JSON Lines keep their numbers and lose their escapes", async () => {
  const saved =
    '\ufeff\r\n{"id":12345678901234567890,"by":{"name":"Ren\\u00e9"},"tags":["a",1.50]}\r\n\r\n"b"';
  expect(await chunksOf("jsonl", saved, 7)).toEqual([
    { line: 2, text: "id: 12345678901234567890\nby: {name: René}\ntags: [a, 1.50]\n\nb" },
  ]);
});

test("a PDF's chunks know their pages", async () => {
  expect(await chunksOf("pdf", await pdfOf(["One\nline", "", "Three"]))).toEqual([
    { page: 1, text: "One\nline" },
    { page: 3, text: "Three" },
  ]);
});

test.each([
  ["text", Buffer.from("caf\xe9", "latin1"), "not UTF-8"],
  ["text", Buffer.from("plain", "utf16le"), "not UTF-8"],
  ["csv", Buffer.from(`${"a,b\n".repeat(20_000)}\xe9,c`, "latin1"), "not UTF-8"],
  ["csv", 'a,b\n1,2\n3,"open\n4,5\n', "never closed"],
  ["jsonl", '{}\n\n{"a":}\n', "line 3 is not JSON"],
  ["text", Buffer.from("caf\xe9", "latin1"), "--encoding"],
  ["json", '{\n"a": 1\n"b": 2}', "line 3 is not JSON (comma expected)"],
  ["json", '{"a":1}\n{"a":2}', "--format jsonl"],
  ["json", "[".repeat(200_000), "nested too deep"],
  ["html", "<div>".repeat(10_001), "nested more than"],
])("fault %#", async (format, content, cause) => {
  await expect(chunksOf(format, content)).rejects.toThrow(cause);
});

test("a chunk of text knows its line, whatever the gaps and line ends", async () => {
  const lines = Array.from({ length: 6000 }, (_, at) => (at % 7 > 3 ? " " : `line${at + 1} `.repeat(9)));
  for (const end of ["\n", "\r\n", "\r"]) {
    const chunks = await chunksOf("text", lines.join(end), 1001);
    expect(chunks.length).toBeGreaterThan(100);
    expect(chunks.filter(({ line, text }) => !new RegExp(`^line${line}\\b`).test(text))).toEqual([]);
  }
});

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const latin1 = (text) => Buffer.from(text, "latin1");

test.each([
  ["csv", utf16("name\tcity\r\nAnna\tLyon\r\n"), undefined, "name: Anna\ncity: Lyon"],
  ["json", utf16('{"a":"猫"}').swap16(), undefined, "a: 猫"],
  [
    "html",
    latin1('<meta charset="iso-8859-1"><title>Men\xfc</title>K\xe4se \x80'),
    undefined,
    "Menü\n\nKäse €",
  ],
  ["html", latin1('<?xml version="1.0" encoding="Shift_JIS"?><p>\x94\x4c</p>'), undefined, "猫"],
  ["html", '<meta charset="iso-8859-1">Käse', "utf-8", "Käse"],
  ["html", '<meta charset="iso-8859-1">Käse', undefined, "Käse"],
  ["markdown", '`<meta charset="iso-8859-1">` Käse', undefined, '`<meta charset="iso-8859-1">` Käse'],
  ["text", latin1("5 \x80"), "windows-1252", "5 €"],
  ["text", Buffer.from("plain", "utf16le"), "utf-16le", "plain"],
  ["text", "\ufeffKäse", "windows-1252", "Käse"],
])(
  "bytes become text by a BOM, the option or HTML's declaration: %#",
  async (format, bytes, encoding, text) => {
    for (const partBytes of [1, 65_536])
      expect((await readAs(format, bytes, { encoding, partBytes })).text).toBe(text);
  },
);

test.each([
  ["html", '<head><title>T</title><script src="a.js"/><style/></head><p>Body words</p>', "T\n\nBody words"],
  ["html", "<title/><p>One <![CDATA[a < b]]></p>", "One a < b"],
  ["html", "<p>ware&shy;house ware<wbr>house ware&#x200b;house", "warehouse warehouse warehouse"],
  [
    "html",
    "<p><ruby>大<rp>(</rp><rt>おお</rt><rp>)</rp>阪<rt>さか</rt></ruby>で<p>次",
    "大阪で (おおさか)\n\n次",
  ],
  ["html", '<p>a<span hidden>b<i>c</i></span> <b style="color:red; display: none">d</b>e', "a e"],
  [
    "html",
    '<p>Rome<sup><a href="#n">1</a></sup> <input value="Send"><input type=hidden value=x>',
    "Rome 1 Send",
  ],
  ["text", "\x1b[31merror\x1b[0m \x1b]8;;file:///x\x1b\\disk\x1b]8;;\x07 full\x1b[K", "error disk full"],
  ["markdown", "a <!-- no --> b\n<style>\n\np{}</style>c `<!-- d -->`", "a  b\n\nc `<!-- d -->`"],
  ["markdown", "```html\n<script>x</script>\n```\n<!-- no -->", "```html\n<script>x</script>\n```"],
  ["markdown", "The <script> tag\n\nruns until </script>", "The <script> tag\n\nruns until </script>"],
  ["markdown", "<!-- never closed\n\ntext", "<!-- never closed\n\ntext"],
])("only what a reader sees is kept, in whole words: %#", async (format, content, text) => {
  for (const partBytes of [1, 65_536]) expect((await readAs(format, content, { partBytes })).text).toBe(text);
});

test.each([
  ["base64", `image/png;base64,${Buffer.alloc(150_000, "picture").toString("base64")}`],
  ["escaped SVG", `image/svg+xml,${"%3Cg%20id='a'/%3E".repeat(9000)}`],
])("an inline image in %s is left out, and that is said", async (_, image) => {
  for (const partBytes of [997, 65_536]) {
    expect(
      await readAs("markdown", `Before.\n\n![A map](data:${image})\n\nAfter.`, { partBytes }),
    ).toMatchObject({
      chunks: [{ line: 1, text: "Before.\n\n![A map]()\n\nAfter." }],
      warnings: [expect.stringContaining("data: URLs were left out")],
    });
  }
});

test("JSON becomes records that know their path and line, and keep their numbers", async () => {
  const note = "word ".repeat(199).trim();
  const json = `{ // settings\n"id": 12345678901234567890,\n"shop": {"staff": [\n{"name": "Ren\\u00e9"},\n"${note}",]}}`;
  expect(await chunksOf("json", json)).toEqual([
    { line: 2, text: "id: 12345678901234567890\n\nshop.staff:\nname: René" },
    { line: 5, text: `shop.staff: ${note}` },
  ]);
  expect(await textsOf("json", '[{"a":1.50},{"a":[true,null]}]')).toEqual(["a: 1.50\n\na: [true, null]"]);
});

test("MDX loses its code and keeps its text", async () => {
  const mdx = `import { Tabs } from "./tabs.js";
export const meta = { secret: 1 };

# Setup {#setup}

<Tabs items={[1, 2]} title="On Linux" className="wide">
Run <b>inst</b>all{/* not yet */}{" "}now.
</Tabs>
<!-- old -->

\`\`\`js
import a from "b";
\`\`\``;
  const text = '# Setup\n\n On Linux\nRun install now.\n\n```js\nimport a from "b";\n```';
  expect(await readAs("mdx", mdx)).toMatchObject({ chunks: [{ line: 4, text }], warnings: [] });
  expect(await textsOf("mdx", "---\ntitle: <A> {\n---\nimport a from 'b'\n\nText")).toEqual([
    "---\ntitle: <A> {\n---\n\nText",
  ]);
  expect(await readAs("mdx", "a <b and {c")).toMatchObject({
    text: "a <b and {c",
    warnings: [expect.stringContaining("read as Markdown")],
  });
});

test.each(["json", "jsonl"])("%s takes Python's NaN, comments and trailing commas", async (format) => {
  const json = '// Made by a script\n{"a": NaN, "b": [-Infinity,], "c": "\\"NaN"}';
  expect(await chunksOf(format, json)).toEqual([{ line: 2, text: 'a: NaN\nb: [-Infinity]\nc: "NaN' }]);
});

test("much hidden text is warned of, and a page that React streams is read", async () => {
  const page = `<div hidden>${"x".repeat(300)}</div><script>${"y".repeat(300)}</script><div hidden id="S:0">Late</div>`;
  expect(await readAs("html", page)).toMatchObject({
    text: "Late",
    warnings: ["300 characters in hidden elements were left out"],
  });
});
