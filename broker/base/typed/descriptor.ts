import { create, type MessageInitShape } from "@bufbuild/protobuf";
import {
  type DescriptorProtoSchema,
  type FieldDescriptorProtoSchema,
  type FileDescriptorProto,
  FileDescriptorProtoSchema,
  file_google_protobuf_struct,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as ProtoType,
} from "@bufbuild/protobuf/wkt";
import { spend, stepsForText } from "../step-budget.js";
import { commentLines, isScalar, type Message, type Payload, type Service, type Type } from "./model.js";
import { TOOLS_PACKAGE } from "./names.js";

type MessageProto = MessageInitShape<typeof DescriptorProtoSchema>;
type FieldProto = MessageInitShape<typeof FieldDescriptorProtoSchema>;

/** A descriptor names each of its parts by a path of field numbers and indexes. These are the numbers. */
const PATH = { message: 4, service: 6, field: 2, nested: 3, method: 2 };
const STEPS_PER_PART = 600;

const SCALARS = {
  string: ProtoType.STRING,
  bool: ProtoType.BOOL,
  int64: ProtoType.INT64,
  uint64: ProtoType.UINT64,
  double: ProtoType.DOUBLE,
  bytes: ProtoType.BYTES,
};

/** The file that reflection gives for a service, or that holds the given payloads alone. */
export function describeFile(
  name: string,
  services: readonly Service[],
  payloads = payloadsOf(services),
): FileDescriptorProto {
  const location: { path: number[]; span: number[]; leadingComments: string }[] = [];
  const note = (path: number[], comment: string): void => {
    spend(STEPS_PER_PART + stepsForText(comment));
    const leadingComments = commentLines(comment)
      .map((line) => `${line && " "}${line}\n`)
      .join("");
    // Clients print the parts in the order of their lines.
    location.push({ path, span: [location.length, 0, 0], leadingComments });
  };
  const service = services.map(({ name, methods }, serviceIndex) => {
    note([PATH.service, serviceIndex], "");
    const method = methods.map(({ name, comment, input, output }, index) => {
      note([PATH.service, serviceIndex, PATH.method, index], comment);
      return { name, inputType: fullName(input.root, input), outputType: fullName(output.root, output) };
    });
    return { name, method };
  });
  const messageType: MessageProto[] = [];
  for (const payload of payloads) {
    if (typeof payload.root === "string") continue;
    messageType.push(describeMessage(payload.root, payload, [PATH.message, messageType.length], note));
  }
  return create(FileDescriptorProtoSchema, {
    name,
    package: TOOLS_PACKAGE,
    syntax: "proto3",
    dependency: [file_google_protobuf_struct.proto.name],
    service,
    messageType,
    sourceCodeInfo: { location },
  });
}

export function payloadsOf(services: readonly Service[]): Payload[] {
  return services.flatMap(({ methods }) => methods.flatMap(({ input, output }) => [input, output]));
}

function describeMessage(
  message: Message,
  payload: Payload,
  path: number[],
  note: (path: number[], comment: string) => void,
): MessageProto {
  note(path, message.comment);
  const nestedType: MessageProto[] = [];
  const oneofDecl: { name: string }[] = [];
  const typed = (type: Type): Pick<FieldProto, "label" | "type" | "typeName"> =>
    isScalar(type)
      ? { label: Label.OPTIONAL, type: SCALARS[type] }
      : { label: Label.OPTIONAL, type: ProtoType.MESSAGE, typeName: fullName(type, payload) };
  const field = message.fields.map(({ name, jsonName, number, label, type, comment }, index): FieldProto => {
    note([...path, PATH.field, index], comment);
    const named = { name, jsonName, number };
    if (label === "repeated") return { ...named, ...typed(type), label: Label.REPEATED };
    if (label === "map") {
      // This and the oneof below are what protoc makes of `map` and `optional`.
      const entry = `${name.replace(/(?:^|_+)(.?)/g, (_, letter: string) => letter.toUpperCase())}Entry`;
      const key = { name: "key", jsonName: "key", number: 1, ...typed("string") };
      const value = { name: "value", jsonName: "value", number: 2, ...typed(type) };
      nestedType.push({ name: entry, field: [key, value], options: { mapEntry: true } });
      const typeName = `${fullName(message, payload)}.${entry}`;
      return { ...named, label: Label.REPEATED, type: ProtoType.MESSAGE, typeName };
    }
    const presence = isScalar(type) && {
      proto3Optional: true,
      oneofIndex: oneofDecl.push({ name: `_${name}` }) - 1,
    };
    return { ...named, ...typed(type), ...presence };
  });
  for (const nested of message === payload.root ? payload.nested : [])
    nestedType.push(describeMessage(nested, payload, [...path, PATH.nested, nestedType.length], note));
  return { name: message.name, field, nestedType, oneofDecl };
}

function fullName(type: Type, { root }: Payload): string {
  if (typeof type === "string") return `.${type}`;
  return `.${TOOLS_PACKAGE}.${type === root || typeof root === "string" ? "" : `${root.name}.`}${type.name}`;
}
