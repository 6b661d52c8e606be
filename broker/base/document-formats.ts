import { extname } from "node:path";
import { brokerError } from "./errors.js";

const EXTENSIONS = {
  text: [".txt", ".text", ".log"],
  markdown: [".md", ".markdown"],
  mdx: [".mdx"],
  html: [".html", ".htm", ".xhtml"],
  csv: [".csv", ".tsv"],
  json: [".json"],
  jsonl: [".jsonl", ".ndjson"],
  pdf: [".pdf"],
  docx: [".docx"],
  xlsx: [".xlsx"],
} satisfies Record<string, string[]>;

export type Format = keyof typeof EXTENSIONS;

export const FORMATS = Object.keys(EXTENSIONS) as Format[];

/** The format that a file's extension stands for, if any. */
export function formatByExtension(name: string): Format | undefined {
  const extension = extname(name).toLowerCase();
  return FORMATS.find((format) => EXTENSIONS[format].includes(extension));
}

/** Which of the options for reading a file have an effect on this format. */
export function optionsFor(format: Format): Record<"delimiter" | "headerRow" | "encoding", boolean> {
  return {
    delimiter: format === "csv",
    headerRow: format === "csv" || format === "xlsx",
    encoding: !["pdf", "docx", "xlsx"].includes(format),
  };
}

/** Returns the format that was asked for, or else the one that the file's extension stands for. */
export function formatOf(name: string, asked: string): Format {
  const found = asked ? FORMATS.find((format) => format === asked.toLowerCase()) : formatByExtension(name);
  if (found) return found;
  const cause = asked ? `there is no format "${asked.slice(0, 64)}"` : "its extension names no known format";
  throw brokerError(
    "DOCUMENT_FORMAT_UNKNOWN",
    `Cannot import ${name}: ${cause}. Give one of these as the format: ${FORMATS.join(", ")}`,
  );
}
