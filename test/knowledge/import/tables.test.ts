import { expect, test } from "vitest";
import { readAs } from "./support.js";

/** The records on one line, so that a table of cases stays readable. */
async function tableOf(csv: string, options = {}) {
  const { text, warnings } = await readAs("csv", csv, options);
  return { text: text.replaceAll("\n\n", " / ").replaceAll("\n", " + "), warnings };
}

test.each([
  [
    "Account:,DE00 1234\nPeriod:,March\n\npayee,to,sum\nBakery,x,4.20",
    4,
    "payee: Bakery + to: x + sum: 4.20",
  ],
  ["Account,DE00,\nYear,2026,\npayee,to,sum\nBakery,x,4.20", 3, "payee: Bakery + to: x + sum: 4.20"],
  ["Account,DE00\nPeriod,March\n\npayee,sum\nBakery,4.20", 4, "payee: Bakery + sum: 4.20"],
  ["Account,Main\nYear,2026\nSum,9\npayee,to,sum\nBo,x,4", 4, "payee: Bo + to: x + sum: 4"],
  ["Owner,Ada\nTeam,Red\nname,city,job\nBo,Oslo,cook", 3, "name: Bo + city: Oslo + job: cook"],
  ["Staff\nIn March\nname, city\nBo, Oslo", 3, "name: Bo + city: Oslo"],
  ["Owner:,Ada\nname,city\nBo,Oslo", 2, "name: Bo + city: Oslo"],
  ["Details,,Values\nname,city,sum\nAnna Berg,Lyon,12.50", 2, "name: Anna Berg + city: Lyon + sum: 12.50"],
  ["Who,,Where,\nname,role,city,land\nAda,cook,Lyon,FR", 2, "name: Ada + role: cook + city: Lyon + land: FR"],
  [
    "Sales\n,Q1,,Q2,\nshop,min,max,min,max\nA,1,2,3,4",
    3,
    "shop: A + Q1 min: 1 + Q1 max: 2 + Q2 min: 3 + Q2 max: 4",
  ],
  [",Staff,\n\nname,city,job\nAda,Lyon,cook", 3, "name: Ada + city: Lyon + job: cook"],
  ["# Made today\n# by Ada\nname;sum\nBo;1,5", 3, "name: Bo + sum: 1,5"],
  ["name,sum\nAda,1\nBo,2\n\nCosts\nitem,unit,price\nTea,kg,9", 6, "item: Tea + unit: kg + price: 9"],
])("a header below the first row is found and said: %j", async (csv, line, last) => {
  const { text, warnings } = await tableOf(csv);
  expect(text.split(" / ").at(-1)).toBe(last);
  expect(warnings).toEqual([expect.stringMatching(`^Took line ${line} as the header .*--header-row`)]);
});

test.each([
  [
    "Preis, brutto;Artikel\n1,50;Tee\n2,00;Brot",
    "Preis, brutto: 1,50 + Artikel: Tee / Preis, brutto: 2,00 + Artikel: Brot",
  ],
  ["a,b\tc\nd,e\tf", "a,b: d,e + c: f"],
  ['"a,x";"b"\n"c,y";"d"', "a,x: c,y + b: d"],
  ["Preis\n1,50\n2,00", "Preis: 1,50 / Preis: 2,00"],
  ["note\nHello, you\nBye", "note: Hello, you / note: Bye"],
  ["a,b\n1,2\n3,4", "a: 1 + b: 2 / a: 3 + b: 4"],
  [",name,city\nx,Ada,Lyon\ny,Bo,Oslo", "x + name: Ada + city: Lyon / y + name: Bo + city: Oslo"],
  ["land,2020,2021\nFR,1,2", "land: FR + 2020: 1 + 2021: 2"],
  ["name,sum\n\nAda,none\n\nBo,3\n\nCy,4", "name: Ada + sum: none / name: Bo + sum: 3 / name: Cy + sum: 4"],
  ["name,note\nAda,x,y,z\nBo,two", "name: Ada + note: x + y + z / name: Bo + note: two"],
  ["a\tb\tc\n\t\t3\n1\t\t3", "c: 3 / a: 1 + c: 3"],
  [
    'id\ttext\n1\t"Wait, she said\n2\tplain line\n3\tthe pipe is 3"\n4\tlast line\n',
    'id: 1 + text: "Wait, she said / id: 2 + text: plain line / id: 3 + text: the pipe is 3" / id: 4 + text: last line',
  ],
  ['id\ttext\r\n1\t"Hi" he said\r\n2\t"open', 'id: 1 + text: "Hi" he said / id: 2 + text: "open'],
  ['id\ttext\n1\t"two\nlines"\n2\t"a ""b"""', 'id: 1 + text: two + lines / id: 2 + text: a "b"'],
  ['text\tid\n"two\nlines"\t1\n"x\ty"\t2', "text: two + lines + id: 1 / text: x\ty + id: 2"],
])("cells are read under their headings, with no warning: %j", async (csv, text) => {
  for (const partBytes of [1, 65_536])
    expect(await tableOf(csv, { partBytes })).toEqual({ text, warnings: [] });
});

test("a table that begins with data has no header, and that is said", async () => {
  expect(await tableOf("2026-03-01,Bakery,4.20\n2026-03-02,Garage,80")).toEqual({
    text: "2026-03-01 Bakery 4.20 / 2026-03-02 Garage 80",
    warnings: [expect.stringContaining("no header. --header-row")],
  });
});

test("the options settle what is ambiguous", async () => {
  const csv = "a,b;c\nd,e;f\ng,h;i";
  await expect(tableOf(csv)).rejects.toThrow(
    'both "," and ";" could separate its columns. Choose with --delimiter',
  );
  expect(await tableOf(csv, { delimiter: ";", headerRow: 2 })).toEqual({
    text: "a,b c / d,e: g,h + f: i",
    warnings: [],
  });
  expect((await tableOf("a:b\nc:d", { delimiter: ":", headerRow: 0 })).text).toBe("a b / c d");
  await expect(tableOf("a,b\n\nc,d", { headerRow: 2 })).rejects.toThrow("--header-row names line 2");
});

test.each([
  [",born,died\nAda,1915,1952\nBo,1920,1990\nCy,1931,2001", "Cy + born: 1931 + died: 2001"],
  [",Q1,Q2\nNorth,n/a,n/a\nSouth,3,4\nEast,5,6", "East + Q1: 5 + Q2: 6"],
])("a first row with no name for the first column is the header: %j", async (csv, last) => {
  const { text, warnings } = await tableOf(csv);
  expect([text.split(" / ").at(-1), warnings]).toEqual([last, []]);
});
