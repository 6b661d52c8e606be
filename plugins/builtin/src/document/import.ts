import { Code, TenonError, tool } from "tenon-sdk";
import { fields, record, TEXT, text } from "../schemas.js";

export const importDocument = tool({
  title: "Import Document",
  description:
    "Store a document and index it, so that search.query finds its passages. It answers once they can be found. " +
    "Give the content itself, not a path or a URL. The same content twice is one document.",
  readOnly: false,
  idempotent: true,
  input: fields(
    {
      name: text("A file name, such as notes.md"),
      content: text("The whole document"),
      format: {
        type: "string",
        enum: ["text", "markdown", "mdx", "html", "csv", "json", "jsonl", "pdf", "docx", "xlsx"],
        description: "By default, the name's extension decides",
      },
      encoding: {
        type: "string",
        enum: ["text", "base64"],
        default: "text",
        description: "How content is written; PDF, DOCX and XLSX need base64",
      },
      charset: text("The encoding of a text file given as base64, such as windows-1252"),
      delimiter: text("The character between the cells of a CSV file. By default, the one that fits"),
      header_row: {
        type: "integer",
        minimum: 0,
        maximum: 1e9,
        description:
          "The line or row that holds a table's headings, from 1; 0 for none. By default it is found",
      },
    },
    ["name", "content"],
  ),
  output: record({
    id: TEXT,
    name: TEXT,
    format: TEXT,
    size_bytes: { type: "integer" },
    chunk_count: { type: "integer" },
    warnings: { type: "array", items: TEXT, description: "What was left out, and which header was taken" },
  }),
  async run({ name, content, format, encoding, charset, delimiter, header_row: headerRow }, { imports }) {
    if (charset !== undefined && encoding !== "base64") {
      throw new TenonError(Code.InvalidArgument, "charset goes with content in base64 only");
    }
    const { document } = await imports.add(name, encoding === "base64" ? fromBase64(content) : content, {
      format,
      delimiter,
      headerRow,
      encoding: charset,
    });
    const ready = await imports.wait(document.id);
    return {
      id: ready.id,
      name: ready.name,
      format: ready.format,
      size_bytes: ready.sizeBytes,
      chunk_count: ready.chunkCount,
      warnings: ready.warnings,
    };
  },
});

/** Buffer.from would skip what is not base64, and so import other bytes than were meant. */
function fromBase64(content: string): Buffer {
  try {
    return Buffer.from(atob(content), "latin1");
  } catch {
    throw new TenonError(Code.InvalidArgument, "The content is not base64");
  }
}
