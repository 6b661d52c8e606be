// The library's one loop sees messages of every shape, which keeps V8 from optimising it, and took a
// third of a call's time. This writes a loop for each message from its descriptor, as ajv does for a schema.
import { type DescField, type DescMessage, type DescOneof, ScalarType } from "@bufbuild/protobuf";
import { type BinaryReader, type BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

/** Both functions throw on any unusual message, valid or not, and the caller then uses the library. */
export interface Specialised {
  read(reader: BinaryReader, end: number, bytes: Buffer): unknown;
  write(writer: BinaryWriter, message: unknown): void;
}

/** Only strings, booleans, 32-bit integers, enums, messages and lists of those are provided for. A test holds these to that. */
const CALL_PATH = new Set([
  ...["PipelineRequest", "PipelineCall", "CallToolRequest", "CallToolResponse", "PipelineResponse"],
  ...["CallEvent", "BrokerBatch", "BrokerMessage", "Execute", "ToolExecutionContext", "PluginBatch"],
  "PluginMessage",
]);

export function isOnCallPath(schema: DescMessage): boolean {
  return CALL_PATH.has(schema.name);
}

/**
 * In the code, `m` is the message, `v` a field's value, `r` and `w` the reader and the writer, `b` the
 * reader's bytes, and `c3` the codec of field 3. `general` gives that of a message off the call path.
 */
export function specialise(schema: DescMessage, general: (schema: DescMessage) => unknown): Specialised {
  const fields = schema.fields.toSorted((a, b) => a.number - b.number);
  const nested = fields.flatMap(({ number, message }) =>
    message
      ? [{ name: `c${number}`, codec: (isOnCallPath(message) ? specialise : general)(message, general) }]
      : [],
  );
  const source = `return {
    write(w, m) {
      let v;
      ${fields.map(writing).join("\n")}
    },
    read(r, end, b) {
      const m = { $typeName: "${schema.typeName}", ${schema.members.map((member) => `${member.localName}: ${zero(member)}`)} };
      while (r.pos < end) switch (r.uint32()) {
        ${fields.map((field) => `case ${tagOf(field)}: ${reading(field)} break;`).join("\n")}
        default: throw "an unknown field";
      }
      if (r.pos !== end) throw "a field past the end";
      return m;
    },
  }`;
  return new Function("readText", ...nested.map(({ name }) => name), source)(
    readText,
    ...nested.map(({ codec }) => codec),
  );
}

function writing(field: DescField): string {
  const { localName: name, oneof } = field;
  const tag = `w.uint32(${tagOf(field)});`;
  if (oneof)
    return `if (m.${oneof.localName}?.case === "${name}") { v = m.${oneof.localName}.value; ${tag} ${writeValue(field)} }`;
  if (field.fieldKind !== "list")
    return `if ((v = m.${name}) != null && v !== ${zero(field)}) { ${tag} ${writeValue(field)} }`;
  if (!field.packed) return `if (m.${name}) for (v of m.${name}) { ${tag} ${writeValue(field)} }`;
  return `if (m.${name}?.length) { ${tag} w.fork(); for (v of m.${name}) ${writeValue(field)} w.join(); }`;
}

function reading(field: DescField): string {
  const { localName: name, oneof } = field;
  const value = readValue(field);
  // A message that comes twice has to be merged.
  if (oneof)
    return `if (m.${oneof.localName}.case) throw "twice"; m.${oneof.localName} = { case: "${name}", value: ${value} };`;
  if (field.fieldKind === "message") return `if (m.${name}) throw "twice"; m.${name} = ${value};`;
  if (field.fieldKind !== "list") return `m.${name} = ${value};`;
  const push = `m.${name}.push(${value});`;
  return field.packed ? `for (const stop = r.uint32() + r.pos; r.pos < stop; ) ${push}` : push;
}

function writeValue({ message, number, scalar }: DescField): string {
  if (!message) return `w.${methodOf(scalar)}(v);`;
  return isOnCallPath(message)
    ? `c${number}.write(w.fork(), v); w.join();`
    : `w.bytes(c${number}.encode(v));`;
}

function readValue({ message, number, scalar }: DescField): string {
  if (!message) return scalar === ScalarType.STRING ? "readText(r, b)" : `r.${methodOf(scalar)}()`;
  return isOnCallPath(message) ? `c${number}.read(r, r.uint32() + r.pos, b)` : `c${number}.decode(r.bytes())`;
}

/** The reader's own way makes a view of the bytes for a TextDecoder, which takes three times as long. */
function readText(reader: BinaryReader, bytes: Buffer): string {
  const before = reader.pos;
  const length = reader.uint32();
  const text = bytes.toString("utf8", reader.pos, reader.pos + length);
  reader.pos += length;
  if (!text.startsWith("\uFEFF") && !text.includes("\uFFFD")) return text;
  // The reader decides about a byte order mark, and refuses bytes that are not UTF-8.
  reader.pos = before;
  return reader.string(true);
}

/** The reader and the writer have a method for each scalar type, and an enum is an int32. */
function methodOf(scalar = ScalarType.INT32): string {
  return ScalarType[scalar].toLowerCase();
}

function tagOf(field: DescField): number {
  const isDelimited = field.message || field.fieldKind === "list" || field.scalar === ScalarType.STRING;
  return (field.number << 3) | (isDelimited ? WireType.LengthDelimited : WireType.Varint);
}

function zero(member: DescField | DescOneof): string {
  if (member.kind === "oneof") return "{ case: undefined }";
  if (member.fieldKind === "list") return "[]";
  if (member.message || member.proto.proto3Optional) return "undefined";
  if (member.scalar === ScalarType.BOOL) return "false";
  return member.scalar === ScalarType.STRING ? '""' : "0";
}
