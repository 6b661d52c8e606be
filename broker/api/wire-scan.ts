import { type DescField, type DescMessage, ScalarType } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { tooLarge } from "../base/errors.js";
import { requireThread, spend } from "../base/step-budget.js";

export const MAX_MESSAGES = 200_000;
const MAX_VALUES = 4_000_000;
const STEPS_PER_ITEM = 30;
const MAP_VALUE_NUMBER = 2;

/** Is told the fields that lead to a message with a field that its type does not have. */
type OnUnknown = (number: number, path: readonly DescField[]) => void;

const fieldsByNumber = new WeakMap<DescMessage, ReadonlyMap<number, DescField>>();

/**
 * Goes over an encoded message before it is decoded, and throws if decoding would make too many values.
 * Two bytes on the wire can be an object in memory.
 */
export function scanMessage(input: DescMessage, bytes: Uint8Array, onUnknown?: OnUnknown): void {
  let [messages, values] = [0, 0];
  const path: DescField[] = [];
  const count = (): void => {
    spend(STEPS_PER_ITEM);
    if (messages <= MAX_MESSAGES && values <= MAX_VALUES) return;
    throw tooLarge(
      `A gRPC message may hold ${MAX_MESSAGES} messages and ${MAX_VALUES} values, and this has more`,
    );
  };
  const scanEntry = (value: DescMessage, reader: BinaryReader): void => {
    for (; reader.pos < reader.len; values++, count()) {
      const [number, wireType] = reader.tag();
      if (number === MAP_VALUE_NUMBER) scan(value, new BinaryReader(reader.bytes()));
      else reader.skip(wireType, number);
    }
  };
  const scan = (message: DescMessage, reader: BinaryReader): void => {
    const fields = fieldsOf(message);
    spend(message.fields.length);
    let seen: Set<DescField> | undefined;
    for (; reader.pos < reader.len; count()) {
      const [number, wireType] = reader.tag();
      const field = fields.get(number);
      if (!field) onUnknown?.(number, path);
      const isPacked = field?.fieldKind === "list" && wireType !== wireTypeOf(field);
      // The library reads a field by its declared type, and would then see other items than were counted.
      if (field && wireType !== (isPacked ? WireType.LengthDelimited : wireTypeOf(field)))
        throw new Error(`its field ${field.name} has the wrong wire type`);
      // The library keeps each unknown field and each entry of a map as an object.
      if (!field || field.message || field.fieldKind === "map") messages++;
      if (field?.fieldKind === "message") {
        // A message that comes twice is merged, which for a Struct costs as much as all of it so far.
        if (seen?.has(field)) requireThread();
        seen ??= new Set();
        seen.add(field);
      }
      if (field?.message) {
        path.push(field);
        (field.fieldKind === "map" ? scanEntry : scan)(field.message, new BinaryReader(reader.bytes()));
        path.pop();
      } else {
        const { length } = reader.skip(wireType, number);
        values += isPacked ? length / 4 : 1;
        if (isPacked) spend(length * 4);
      }
    }
  };
  scan(input, new BinaryReader(bytes));
}

function fieldsOf(message: DescMessage): ReadonlyMap<number, DescField> {
  let fields = fieldsByNumber.get(message);
  if (!fields) {
    fields = new Map(message.fields.map((field) => [field.number, field]));
    fieldsByNumber.set(message, fields);
  }
  return fields;
}

/** That of one item, for the types that Tenon's messages use. */
function wireTypeOf({ fieldKind, message, scalar }: DescField): WireType {
  if (message || fieldKind === "map" || scalar === ScalarType.STRING || scalar === ScalarType.BYTES)
    return WireType.LengthDelimited;
  if (scalar === ScalarType.DOUBLE) return WireType.Bit64;
  return scalar === ScalarType.FLOAT ? WireType.Bit32 : WireType.Varint;
}
