import { expect, test } from "vitest";
import { UnpacksTooLargeError } from "../../../broker/knowledge/import/readers/reader.js";
import { readAs, sample, zipOf } from "./support.js";

const SCHEMAS = "http://schemas.openxmlformats.org";
const paragraph = (text) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;
const wordPart = (root, xml) =>
  `<w:${root} xmlns:w="${SCHEMAS}/wordprocessingml/2006/main" xmlns:m="${SCHEMAS}/officeDocument/2006/math">${xml}</w:${root}>`;
const docxOf = (body, parts = {}) =>
  zipOf({ "word/document.xml": wordPart("document", `<w:body>${body}</w:body>`), ...parts });

/** A cell is text, a number, or its own XML after the reference. */
function xlsxOf(sheets: { name: string; state?: string; rows: unknown[][] }[], parts = {}) {
  const cell = (value) =>
    value.xml ?? (typeof value === "number" ? `><v>${value}</v>` : ` t="inlineStr"><is><t>${value}</t></is>`);
  const row = (cells, at) =>
    `<row r="${at + 1}">${cells.map((it, column) => `<c r="${"ABCDE"[column]}${at + 1}"${cell(it)}</c>`).join("")}</row>`;
  const relation = (id, type, target) =>
    `<Relationship Id="${id}" Type="${SCHEMAS}/officeDocument/2006/relationships/${type}" Target="${target}"/>`;
  const listed = sheets.map(
    ({ name, state = "visible" }, at) => `<sheet name="${name}" state="${state}" r:id="r${at}"/>`,
  );
  const relations = sheets.map((_, at) => relation(`r${at}`, "worksheet", `worksheets/sheet${at}.xml`));
  const data = sheets.map(({ rows }, at) => [
    `xl/worksheets/sheet${at}.xml`,
    `<worksheet><sheetData>${rows.map((it, at) => (it.length > 0 ? row(it, at) : "")).join("")}</sheetData></worksheet>`,
  ]);
  return zipOf({
    "xl/workbook.xml": `<workbook xmlns:r="r"><sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${relations.join("")}${relation("s", "styles", "styles.xml")}</Relationships>`,
    "xl/styles.xml": `<styleSheet><cellXfs>${[0, 14, 22, 20].map((id) => `<xf numFmtId="${id}"/>`).join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(data),
    ...parts,
  });
}

test("a DOCX file is read", async () => {
  expect(await readAs("docx", sample("note.docx"))).toMatchObject({
    text: "Prune the roses in March.",
    warnings: [],
  });
});

test("DOCX gives its tables, footnotes and page headers, but no deleted or hidden text, and says what it left out", async () => {
  const row = (...cells) => `<w:tr>${cells.map((it) => `<w:tc>${paragraph(it)}</w:tc>`).join("")}</w:tr>`;
  const body = `<w:p><w:r><w:t>Ro</w:t></w:r><w:del><w:r><w:delText>gone</w:delText></w:r></w:del>
    <w:ins><w:r><w:t>ses</w:t></w:r></w:ins><w:r><w:footnoteReference w:id="1"/></w:r><m:oMath/>
    <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r></w:p>
    <w:tbl>${row("name", "city")}${row("Ada", "Lyon")}</w:tbl>`;
  const file = docxOf(body, {
    "word/footnotes.xml": wordPart("footnotes", `<w:footnote w:id="1">${paragraph("Red ones")}</w:footnote>`),
    "word/header1.xml": wordPart("hdr", paragraph("Draft &amp; secret")),
    "word/header2.xml": wordPart("hdr", paragraph("Draft &amp; secret")),
    "word/media/image1.png": "picture",
  });
  expect(await readAs("docx", file)).toMatchObject({
    text: "Roses [1]\n\nname city\nAda Lyon\n\nRed ones\n\nDraft & secret",
    warnings: ["Its pictures and embedded files were left out", "Its equations were left out"],
  });
});

test("XLSX gives each visible sheet's rows under their headings, and says what it left out", async () => {
  const styled = (style, value) => ({ xml: ` s="${style}"><v>${value}</v>` });
  const rows = [
    [],
    ["Orders in March"],
    ["name", "sum", "day", "seen", "opens"],
    ["Ada", 0.1 + 0.2, styled(1, 46082), styled(2, 46082.34375), styled(3, 0.5)],
    ["Bo", { xml: "><f>1+1</f><v>2</v>" }, { xml: "><f>TODAY()</f><v/>" }],
  ];
  const file = xlsxOf(
    [
      { name: "Orders", rows },
      { name: "Keys", state: "hidden", rows: [["secret"]] },
      { name: "Empty", rows: [] },
      { name: "Notes", rows: [["Call back"]] },
    ],
    { "xl/comments1.xml": "<comments><comment><text><r><t>Paid late</t></r></text></comment></comments>" },
  );
  const ada = "name: Ada\nsum: 0.3\nday: 2026-03-01\nseen: 2026-03-01 08:15\nopens: 12:00";
  expect(await readAs("xlsx", file)).toMatchObject({
    chunks: [
      { line: 2, text: `Orders\n\nOrders in March\n\n${ada}\n\nname: Bo\nsum: 2` },
      { line: 1, text: "Notes\n\nCall back" },
      { text: "Paid late" },
    ],
    warnings: [
      'The hidden sheet "Keys" was left out',
      expect.stringContaining('Took row 3 of the sheet "Orders" as the header'),
      expect.stringContaining("Formulas with no saved result"),
    ],
  });
  expect((await readAs("xlsx", file, { headerRow: 4 })).text).toContain("Ada: Bo");
  await expect(readAs("xlsx", file, { headerRow: 9 })).rejects.toThrow("--header-row names row 9");
});

test.each(["docx", "xlsx"])(
  "%s that unpacks past the limit is refused, even if it hides its size",
  async (format) => {
    const file = docxOf(" ".repeat(100_000));
    await expect(readAs(format, file, { maxUnpackedBytes: 99_999 })).rejects.toThrow(UnpacksTooLargeError);
    file.writeUInt32LE(10, file.lastIndexOf("PK\x01\x02") + 24);
    await expect(readAs(format, file, { maxUnpackedBytes: 99_999 })).rejects.toThrow("too many bytes");
  },
);

test.each([
  ["docx", "plain text", "it is not DOCX, or is damaged"],
  ["docx", xlsxOf([]), "it is not DOCX, or is damaged"],
  ["xlsx", docxOf(""), "it is not XLSX, or is damaged"],
  ["xlsx", Buffer.from("d0cf11e0a1b11ae100", "hex"), "it is encrypted, or in an older format"],
])("a file that is not %s is refused with the cause: %#", async (format, content, cause) => {
  await expect(readAs(format, content)).rejects.toThrow(cause);
});
