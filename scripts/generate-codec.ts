// Writes a codec for each message that every call passes through. protobuf-es has one loop for messages of
// every shape, which V8 cannot optimise, and which took a third of a call's time.
// Usage: generate-codec.ts OUT
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type DescField, type DescMessage, type DescOneof, ScalarType } from "@bufbuild/protobuf";
import { WireType } from "@bufbuild/protobuf/wire";
import { file_tenon_v1_plugin } from "../sdk-ts/src/gen/tenon/v1/plugin_pb.js";
import { file_tenon_v1_tools } from "../sdk-ts/src/gen/tenon/v1/tools_pb.js";

const CALL_PATH = new Set([
  ...["PipelineRequest", "PipelineCall", "CallToolRequest", "CallToolResponse", "PipelineResponse"],
  ...["CallEvent", "BrokerBatch", "BrokerMessage", "Execute", "ToolExecutionContext", "PluginBatch"],
  ...["PluginMessage", "Payload", "BinaryValue"],
]);

/** The Reader and the Writer have a method of each name. */
const METHODS: Partial<Record<ScalarType, string>> = {
  [ScalarType.STRING]: "string",
  [ScalarType.BYTES]: "bytes",
  [ScalarType.BOOL]: "bool",
  [ScalarType.UINT32]: "uint32",
  [ScalarType.INT32]: "int32",
};

/** In the code, `m` is the message, `v` a field's value, and `r` and `w` the reader and the writer. */
function codecOf({ name, typeName, fields, members }: DescMessage): string {
  const inOrder = fields.toSorted((a, b) => a.number - b.number);
  return `
function write${name}(w: Writer, m: any): void {
  let v: any;
  ${inOrder.toReversed().map(writing).join("\n  ")}
}

function read${name}(r: Reader, end: number): unknown {
  const m: any = { $typeName: "${typeName}", ${members.map((it) => `${it.localName}: ${zero(it)}`).join(", ")} };
  while (r.at < end) switch (r.uint32()) {
    ${inOrder.map((field) => `case ${tagOf(field)}: ${reading(field)} break;`).join("\n    ")}
    default: unusual();
  }
  if (r.at !== end) unusual();
  return m;
}
`;
}

/** The Writer goes backwards, so a value comes before its tag. */
function writing(field: DescField): string {
  const { localName: name, oneof } = field;
  const [value, tag] = [writeValue(field), `w.uint32(${tagOf(field)});`];
  if (oneof)
    return `if (m.${oneof.localName}?.case === "${name}") { v = m.${oneof.localName}.value; ${value} ${tag} }`;
  if (field.fieldKind === "list") {
    const each = (body: string): string =>
      `for (let i = m.${name}.length; i--; ) { v = m.${name}[i]; ${body} }`;
    const items = field.packed ? `${delimited(each(value))} ${tag}` : each(`${value} ${tag}`);
    return `if (m.${name}?.length) { ${items} }`;
  }
  const isNotZero = field.scalar === ScalarType.BYTES ? "v.length !== 0" : `v !== ${zero(field)}`;
  return `if ((v = m.${name}) != null && ${isNotZero}) { ${value} ${tag} }`;
}

function reading(field: DescField): string {
  const { localName: name, oneof } = field;
  const value = readValue(field);
  // A message that comes twice has to be merged.
  if (oneof)
    return `if (m.${oneof.localName}.case) unusual(); m.${oneof.localName} = { case: "${name}", value: ${value} };`;
  if (field.fieldKind === "message") return `if (m.${name}) unusual(); m.${name} = ${value};`;
  if (field.fieldKind !== "list") return `m.${name} = ${value};`;
  const push = `m.${name}.push(${value});`;
  return field.packed ? `for (const stop = r.end(); r.at < stop; ) ${push}` : push;
}

function writeValue(field: DescField): string {
  const { message } = field;
  if (!message) return `w.${methodOf(field)}(v);`;
  return CALL_PATH.has(message.name)
    ? delimited(`write${message.name}(w, v);`)
    : `w.message(${schemaOf(message)}, v);`;
}

function readValue(field: DescField): string {
  const { message } = field;
  if (!message) return `r.${methodOf(field)}()`;
  return CALL_PATH.has(message.name) ? `read${message.name}(r, r.end())` : `r.message(${schemaOf(message)})`;
}

function delimited(write: string): string {
  return `const before = w.length; ${write} w.uint32(w.length - before);`;
}

function schemaOf({ file, name }: DescMessage): string {
  return `${file === file_tenon_v1_tools ? "tools" : "plugin"}.${name}Schema`;
}

/** An enum is an int32. */
function methodOf({ fieldKind, name, scalar = ScalarType.INT32 }: DescField): string {
  const method = METHODS[scalar];
  if (!method || fieldKind === "map") throw new Error(`The codec has no way to write the field ${name}`);
  return method;
}

function tagOf({ number, message, fieldKind, scalar }: DescField): number {
  const isDelimited =
    message || fieldKind === "list" || scalar === ScalarType.STRING || scalar === ScalarType.BYTES;
  return (number << 3) | (isDelimited ? WireType.LengthDelimited : WireType.Varint);
}

function zero(member: DescField | DescOneof): string {
  if (member.kind === "oneof") return "{ case: undefined }";
  if (member.fieldKind === "list") return "[]";
  if (member.message || member.proto.proto3Optional) return "undefined";
  if (member.scalar === ScalarType.BOOL) return "false";
  if (member.scalar === ScalarType.BYTES) return "new Uint8Array(0)";
  return member.scalar === ScalarType.STRING ? '""' : "0";
}

const messages = [...file_tenon_v1_tools.messages, ...file_tenon_v1_plugin.messages].filter(({ name }) =>
  CALL_PATH.has(name),
);
const entries = messages.map(
  ({ name, typeName }) => `["${typeName}", { read: read${name}, write: write${name} }],`,
);

writeFileSync(
  join(process.argv[2] ?? ".", "sdk-ts/src/gen/call-path.ts"),
  `// Code generated by \`make generate\` from the protos, by scripts/generate-codec.ts. DO NOT EDIT.
import { type Reader, unusual } from "../wire/reader.js";
import type { Writer } from "../wire/writer.js";
import * as plugin from "./tenon/v1/plugin_pb.js";
import * as tools from "./tenon/v1/tools_pb.js";

/** Both functions throw at any unusual message, valid or not. */
export const CALL_PATH = new Map<string, { read(r: Reader, end: number): unknown; write(w: Writer, m: unknown): void }>([
  ${entries.join("\n  ")}
]);
${messages.map(codecOf).join("")}`,
);
