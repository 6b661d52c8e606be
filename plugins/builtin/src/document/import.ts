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
        enum: ["text", "markdown", "html", "csv", "jsonl", "pdf"],
        description: "By default, the name's extension decides",
      },
      encoding: {
        type: "string",
        enum: ["text", "base64"],
        default: "text",
        description: "How content is written; a PDF needs base64",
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
  }),
  async run({ name, content, format, encoding }, { imports }) {
    const { document } = await imports.add(name, encoding === "base64" ? fromBase64(content) : content, {
      format,
    });
    const ready = await imports.wait(document.id);
    return {
      id: ready.id,
      name: ready.name,
      format: ready.format,
      size_bytes: ready.sizeBytes,
      chunk_count: ready.chunkCount,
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
