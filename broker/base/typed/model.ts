// A tool's input or output as protobuf types. Descriptors, printed protos and the codec are all made from this.

export const VALUE = "google.protobuf.Value";
export const STRUCT = "google.protobuf.Struct";

export type Scalar = "string" | "bool" | "int64" | "uint64" | "double" | "bytes";
export type Type = Scalar | typeof VALUE | typeof STRUCT | Message;

export interface Message {
  /** All but "object" are wrappers, which stand for the value of their one field. */
  readonly kind: "object" | "list" | "map" | "nullable";
  readonly name: string;
  comment: string;
  fields: readonly Field[];
}

/** The type of a field. The keys of a map are strings. */
export interface FieldType {
  readonly label: "single" | "repeated" | "map";
  readonly type: Type;
}

export interface Field extends FieldType {
  readonly name: string;
  readonly jsonName: string;
  readonly number: number;
  readonly comment: string;
  /** The property that it carries. A wrapper's field has none, nor has the map of additional properties. */
  readonly property: string | undefined;
  /** What the JSON has where the field is not set, or is an empty list or map. */
  readonly whenUnset: "nothing" | "null" | "empty";
}

export interface Payload {
  /** A schema that names no properties has no message of its own. */
  readonly root: Message | typeof STRUCT;
  /** Every other message, each of which is declared within the root. */
  readonly nested: readonly Message[];
}

export interface Method {
  readonly name: string;
  readonly comment: string;
  readonly input: Payload;
  readonly output: Payload;
}

export interface Service {
  readonly name: string;
  readonly methods: readonly Method[];
}

export function isScalar(type: Type): type is Scalar {
  return typeof type === "string" && type !== VALUE && type !== STRUCT;
}

/** A comment's lines, without the characters that protoc or a compiler of its output would refuse. */
export function commentLines(comment: string): string[] {
  const lines = comment.trim().split(/\r\n|[\n\r\u2028\u2029]/);
  return comment.trim() ? lines.map((line) => line.replace(/[\p{Cc}\p{Cs}\uFEFF]/gu, " ").trimEnd()) : [];
}
