import { whole } from "../harness.js";

interface Panel {
  readonly title: string;
  /** One for each name, or NaN where none was measured. */
  readonly values: readonly number[];
}

const NAME_WIDTH = 200;
const PANEL_WIDTH = 220;
const LONGEST_BAR = 160;
const ROW = 20;
const TOP = 50;

/** An SVG of bars: a row for each name, and a panel with its own scale for each set of values. */
export function barChart(title: string, names: readonly string[], panels: readonly Panel[]): string {
  const [width, height] = [NAME_WIDTH + panels.length * PANEL_WIDTH, TOP + names.length * ROW + 10];
  const text = (x: number, y: number, words: string, more = ""): string =>
    `<text x="${x}" y="${y}"${more}>${words}</text>`;
  const bars = panels.flatMap(({ title, values }, panel) => {
    const left = NAME_WIDTH + panel * PANEL_WIDTH;
    const rows = values.map((value, row) => {
      if (Number.isNaN(value)) return "";
      const length = Math.ceil((value / Math.max(...values.filter(Boolean))) * LONGEST_BAR);
      const [top, fill] = [TOP + row * ROW, names[row]?.startsWith("Tenon") ? "#1f6feb" : "#9aa4af"];
      const bar = `<rect x="${left}" y="${top}" width="${length}" height="14" fill="${fill}"/>`;
      return bar + text(left + length + 4, top + 11, whole(value));
    });
    return [text(left, TOP - 10, title, ' font-weight="bold"'), ...rows];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="11">`,
    `<title>${title}</title>`,
    `<rect width="${width}" height="${height}" fill="white"/>`,
    text(10, 20, title, ' font-size="14" font-weight="bold"'),
    ...names.map((name, row) => text(NAME_WIDTH - 8, TOP + row * ROW + 11, name, ' text-anchor="end"')),
    ...bars,
    "</svg>\n",
  ].join("\n");
}
