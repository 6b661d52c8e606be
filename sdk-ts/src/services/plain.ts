import { isMessage, type Message } from "@bufbuild/protobuf";
import { type Timestamp, TimestampSchema, timestampDate } from "@bufbuild/protobuf/wkt";
import { type JsonObject, parseObject } from "../json.js";

type Converted<Value> = Value extends Timestamp
  ? Date
  : Value extends Message
    ? Plain<Value>
    : Value extends (infer Item)[]
      ? Converted<Item>[]
      : Value;

type Fields<Of> = Omit<Of, keyof Message>;

/**
 * A message as data that a tool can return as it is. Beside each `fooJson` stands `foo`, parsed.
 * The text has every number exact, and is left out of JSON.stringify and of a spread.
 */
export type Plain<Of> = { [Key in keyof Fields<Of>]: Converted<Of[Key]> } & {
  [Key in keyof Of as Key extends `${infer Name}Json` ? Name : never]: JsonObject;
};

export function plain<Of extends Message>(message: Of): Plain<Of> {
  const { $typeName: _typeName, $unknown: _unknown, ...fields } = message;
  const data: JsonObject = {};
  for (const [key, value] of Object.entries(fields)) {
    if (key.endsWith("Json")) {
      data[key.slice(0, -"Json".length)] = parseObject(String(value));
      Object.defineProperty(data, key, { value });
    } else data[key] = convert(value);
  }
  return data as Plain<Of>;
}

function convert(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(convert);
  if (isMessage(value, TimestampSchema)) return timestampDate(value);
  return isMessage(value) ? plain(value) : value;
}
