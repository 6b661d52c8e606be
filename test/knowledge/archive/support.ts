import { ArchiveService } from "#gen/archive";
import { responses } from "#sdk/wire/channel";

export const HEADER = { type: "header", format: "tenon-memory", version: 1 };
export const END = { type: "end" };

export const note = (content) => ({ kind: { case: "note", value: { content } } });

export function line(type, serial, fields) {
  const id = `019b76da-a800-7000-8000-${`${serial}`.padStart(12, "0")}`;
  return { type, id, source: "operator", createdAt: "2026-01-01T00:00:00.000Z", ...fields };
}

export function noteLine(serial, content, fields = {}) {
  return line("memory", serial, { record: { note: { content, noteType: "note" } }, ...fields });
}

export const jsonLines = (lines) =>
  lines.map((it) => `${typeof it === "string" ? it : JSON.stringify(it)}\n`).join("");
export const fileOf = (lines) => jsonLines([HEADER, ...lines, END]);

export async function exported(broker) {
  const chunks = [];
  for await (const { data } of broker.stub(ArchiveService).exportStack({})) chunks.push(data);
  return Buffer.concat(chunks).toString();
}

/** Sends the file in chunks that cut lines and characters apart, and gives the summary. */
export async function imported(broker, file, { trustRaises = 0, onProgress = (_) => {} } = {}) {
  const call = broker.stub(ArchiveService).importStack();
  const bytes = Buffer.from(file);
  const size = Math.ceil(bytes.length / 17);
  for (let start = 0; start < bytes.length; start += size) {
    call.write({ data: bytes.subarray(start, start + size), trustRaises });
  }
  call.end();
  let summary = null;
  for await (const { event } of responses(call)) {
    if (event.case === "summary") summary = event.value;
    else onProgress(event.value);
  }
  return summary;
}

export async function found(broker, query) {
  return (await broker.memory.searchMemories({ query, limit: 1000 })).results.map(({ memory }) => memory.id);
}
