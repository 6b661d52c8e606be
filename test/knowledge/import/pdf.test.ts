import { PDFDocument, PDFName, PDFString } from "pdf-lib";
import { expect, test } from "vitest";
import { readAs, sample } from "./support.js";

/** Each page is its drawing commands. The font Hebrew has ש ל ו ם ע at a to e, and the font Lost cannot be loaded. */
async function drawn(...pages: string[]) {
  const pdf = await PDFDocument.create();
  const plain = { Type: "Font", Subtype: "Type1", BaseFont: "Helvetica" };
  const Differences = [97, "uni05E9", "uni05DC", "uni05D5", "uni05DD", "uni05E2"];
  const widths = { FirstChar: 97, LastChar: 101, Widths: [500, 500, 500, 500, 500] };
  const CIDSystemInfo = {
    Registry: PDFString.of("Adobe"),
    Ordering: PDFString.of("Identity"),
    Supplement: 0,
  };
  const FontDescriptor = { Type: "FontDescriptor", FontName: "Own", Flags: 4 };
  const glyphs = { Type: "Font", Subtype: "CIDFontType2", BaseFont: "Own", CIDSystemInfo, FontDescriptor };
  const composite = { Type: "Font", Subtype: "Type0", BaseFont: "Own", DescendantFonts: [glyphs] };
  const fonts = {
    Plain: plain,
    Hebrew: { ...plain, ...widths, Encoding: { Differences } },
    Lost: { ...composite, Encoding: "No-Such-Table" },
    Unmapped: { ...composite, Encoding: "Identity-H" },
  };
  const Font = Object.fromEntries(
    Object.entries(fonts).map(([name, font]) => [name, pdf.context.register(pdf.context.obj(font))]),
  );
  for (const commands of pages) {
    const { node } = pdf.addPage();
    node.set(PDFName.of("Resources"), pdf.context.obj({ Font }));
    node.set(PDFName.of("Contents"), pdf.context.register(pdf.context.stream(`BT 50 700 Td ${commands} ET`)));
  }
  return pdf.save();
}

test("the standard Japanese and Chinese fonts are decoded", async () => {
  expect(await readAs("pdf", sample("japanese-chinese.pdf"))).toMatchObject({
    text: "Minutes 2026\n来月の会議は大阪で開きます。\n明天在仓库盘点茶叶",
    warnings: [],
  });
});

test("what was entered in a form is read", async () => {
  expect((await readAs("pdf", sample("form.pdf"))).chunks).toEqual([
    { page: 1, text: "Delivery town:\n\ntown: Trondheim" },
  ]);
});

test("pages that cannot be read are named, and the rest is kept", async () => {
  const fine = "/Plain 10 Tf (Fine) Tj";
  const file = await drawn(
    fine,
    "",
    "",
    `${fine} /Lost 10 Tf <0024> Tj`,
    "/Unmapped 10 Tf <002B004800030052> Tj",
    ") Tj",
  );
  expect(await readAs("pdf", file)).toMatchObject({
    chunks: [
      { page: 1, text: "Fine" },
      { page: 4, text: "Fine" },
    ],
    warnings: [
      expect.stringMatching(/pages 2-3 .* OCR/),
      expect.stringMatching(/pages 4-5 .* font/),
      expect.stringMatching(/page 6 .* damaged/),
    ],
  });
  await expect(readAs("pdf", await drawn("/Lost 10 Tf <0024> Tj"))).rejects.toThrow(
    "fonts cannot be decoded",
  );
});

test.each([
  ["from the left", "(dbce dcba) Tj"],
  ["from the left, in pieces", "(dbce dc) Tj /Hebrew 11 Tf (ba) Tj"],
  ["in reading order", "(abcd ecbd) Tj"],
])("right-to-left words that are drawn %s read forwards", async (_, commands) => {
  expect((await readAs("pdf", await drawn(`/Hebrew 10 Tf ${commands}`))).text).toBe("שלום עולם");
});
