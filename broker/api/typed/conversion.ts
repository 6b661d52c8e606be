// Between JSON values and the protobuf-es messages of a payload. The library does the encoding.
import {
  create,
  createFileRegistry,
  type DescMessage,
  fromJson,
  type JsonValue,
  toJson,
} from "@bufbuild/protobuf";
import { base64Decode } from "@bufbuild/protobuf/wire";
import { file_google_protobuf_struct, StructSchema, type Value, ValueSchema } from "@bufbuild/protobuf/wkt";
import type { Violation } from "#sdk/errors";
import { toDecimal } from "../../base/json/decimal.js";
import { ExactNumber } from "../../base/json/exact.js";
import { isObject, type JsonObject, setOwn, toPointer } from "../../base/json/values.js";
import { spend } from "../../base/step-budget.js";
import { describeFile } from "../../base/typed/descriptor.js";
import { type Field, type Message, type Payload, STRUCT, type Type, VALUE } from "../../base/typed/model.js";

const STEPS_PER_VALUE = 40;
const INTEGER_RANGES = { int64: [-(2n ** 63n), 2n ** 63n], uint64: [0n, 2n ** 64n] } as const;
const MAX_INTEGER_DIGITS = 20;
/** JSON has been held to its own limit by the time that it is converted. */
const ANY_DEPTH = { recursionLimit: Infinity };

/** A value that the other form cannot hold. */
export class Mismatch extends Error implements Violation {
  constructor(
    readonly path: string,
    message: string,
  ) {
    super(message);
  }
}

/** A field, with its key in a protobuf-es message. */
type KeyedField = Field & { readonly key: string };

interface Layout {
  readonly desc: DescMessage;
  readonly fields: readonly KeyedField[];
  readonly byProperty: ReadonlyMap<string | undefined, KeyedField>;
}

export class Conversion {
  readonly desc: DescMessage = StructSchema;
  readonly #root: Payload["root"];
  readonly #layouts = new Map<Message, Layout>();
  #path: (string | number)[] = [];

  constructor(payload: Payload) {
    const { root, nested } = payload;
    this.#root = root;
    if (root === STRUCT) return;
    const file = describeFile("payload.proto", [], [payload]);
    const [own] =
      createFileRegistry(file, () => file_google_protobuf_struct).getFile(file.name)?.messages ?? [];
    this.desc = own as DescMessage;
    const descs = [this.desc, ...this.desc.nestedMessages];
    for (const [index, message] of [root, ...nested].entries()) {
      const desc = descs[index] as DescMessage;
      const fields = message.fields.map((field, at) => ({ ...field, key: desc.fields[at]?.localName ?? "" }));
      this.#layouts.set(message, {
        desc,
        fields,
        byProperty: new Map(fields.map((field) => [field.property, field])),
      });
    }
  }

  /** Integers past a double's precision are bigints. */
  toJson(message: unknown): unknown {
    this.#path = [];
    if (this.#root !== STRUCT) return this.#read(this.#root, message);
    return this.#read(VALUE, create(ValueSchema, { kind: { case: "structValue", value: message as never } }));
  }

  /** It takes what `parseExact` gives. */
  fromJson(value: unknown): unknown {
    this.#path = [];
    const converted = this.#write(this.#root, value);
    return this.#root === STRUCT ? fromJson(StructSchema, converted as JsonValue, ANY_DEPTH) : converted;
  }

  #read(type: Type, value: unknown): unknown {
    spend(STEPS_PER_VALUE);
    if (typeof type === "object") return this.#readMessage(type, value as JsonObject);
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (value instanceof Uint8Array)
      return Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64");
    if (type !== VALUE) return this.#finite(value);
    try {
      return toJson(ValueSchema, value as Value);
    } catch (error) {
      if (error instanceof RangeError) throw error;
      throw this.#mismatch("holds a Value that has no kind, or a number that is not finite");
    }
  }

  #readMessage(type: Message, message: JsonObject): unknown {
    const { fields } = this.#layoutOf(type);
    spend(fields.length);
    if (type.kind !== "object") return this.#readField(fields[0] as KeyedField, message);
    let object: JsonObject = {};
    for (const field of fields) {
      if (field.property === undefined && isSet(field, message))
        object = { ...object, ...(this.#readField(field, message) as JsonObject) };
    }
    for (const field of fields) {
      if (field.property === undefined) continue;
      this.#path.push(field.property);
      // A client that is older than the property can only send it among the additional ones.
      if (Object.hasOwn(object, field.property)) {
        if (isSet(field, message))
          throw this.#mismatch("is given both in its field and in additional_properties");
      } else {
        const value = this.#readField(field, message);
        if (value !== undefined) setOwn(object, field.property, value);
      }
      this.#path.pop();
    }
    return object;
  }

  #readField(field: KeyedField, message: JsonObject): unknown {
    if (field.whenUnset !== "empty" && !isSet(field, message))
      return field.whenUnset === "null" ? null : undefined;
    return this.#eachOf(field, message[field.key], (value) => this.#read(field.type, value));
  }

  #write(type: Type, value: unknown): unknown {
    spend(STEPS_PER_VALUE);
    if (typeof type === "object") return this.#writeMessage(type, value);
    if (type === VALUE) return fromJson(ValueSchema, this.#finite(value) as JsonValue, ANY_DEPTH);
    const isNumber = typeof value === "number" || value instanceof ExactNumber;
    if (type === STRUCT && isObject(value)) return this.#finite(value);
    if (type === "double" && isNumber) return this.#finite(value);
    if ((type === "int64" || type === "uint64") && isNumber) return this.#integer(type, value);
    if (type === "bytes" && typeof value === "string") return this.#bytes(value);
    if (typeof value === (type === "bool" ? "boolean" : type)) return value;
    throw this.#mismatch(`is not a ${type}`);
  }

  #writeMessage(type: Message, value: unknown): unknown {
    const { desc, fields, byProperty } = this.#layoutOf(type);
    spend(fields.length);
    const message: JsonObject = create(desc);
    const set = (field: KeyedField, given: unknown): void => {
      if (given === null && field.whenUnset === "null") return;
      message[field.key] = this.#eachOf(field, given, (each) => this.#write(field.type, each));
    };
    if (type.kind !== "object") {
      set(fields[0] as KeyedField, value);
      return message;
    }
    if (!isObject(value)) throw this.#mismatch("is not an object");
    const additional = byProperty.get(undefined);
    for (const [property, member] of Object.entries(value)) {
      this.#path.push(property);
      const field = byProperty.get(property);
      if (field) set(field, member);
      else if (additional)
        setOwn(message[additional.key] as object, property, this.#write(additional.type, member));
      else throw this.#mismatch("is not in the schema");
      this.#path.pop();
    }
    return message;
  }

  /** Converts the one value of a field, or each of its list or map. */
  #eachOf({ label }: Pick<Field, "label">, given: unknown, convert: (value: unknown) => unknown): unknown {
    if (label === "single") return convert(given);
    const convertAt = (value: unknown, key: string | number): unknown => {
      this.#path.push(key);
      const converted = convert(value);
      this.#path.pop();
      return converted;
    };
    if (label === "repeated" && Array.isArray(given)) return given.map(convertAt);
    if (label === "map" && isObject(given))
      return Object.fromEntries(Object.entries(given).map(([key, value]) => [key, convertAt(value, key)]));
    throw this.#mismatch(`is not a ${label === "map" ? "map" : "list"}`);
  }

  /** The same value with every number as a double, which both JSON and protobuf have to be able to hold. */
  #finite(value: unknown): unknown {
    spend(STEPS_PER_VALUE);
    if (Array.isArray(value) || isObject(value))
      return this.#eachOf({ label: Array.isArray(value) ? "repeated" : "map" }, value, (each) =>
        this.#finite(each),
      );
    const plain = value instanceof ExactNumber ? Number(value) : value;
    if (typeof plain === "number" && !Number.isFinite(plain)) throw this.#mismatch("is not a finite double");
    return plain;
  }

  /** JSON may spell an integer as 1.0 or 1e3. */
  #integer(type: keyof typeof INTEGER_RANGES, value: number | ExactNumber): bigint {
    const { sign, digits, exponent } = toDecimal(String(value));
    const [min, end] = INTEGER_RANGES[type];
    const isInteger = exponent >= 0 && digits.length + exponent <= MAX_INTEGER_DIGITS;
    const integer = isInteger ? BigInt(sign) * BigInt(digits + "0".repeat(exponent)) : end;
    if (integer < min || integer >= end) throw this.#mismatch(`is outside the range of ${type}`);
    return integer;
  }

  #bytes(text: string): Uint8Array {
    spend(text.length / 4);
    try {
      return base64Decode(text);
    } catch {
      throw this.#mismatch("is not base64");
    }
  }

  #layoutOf(message: Message): Layout {
    return this.#layouts.get(message) as Layout;
  }

  #mismatch(message: string): Mismatch {
    return new Mismatch(toPointer(this.#path), message);
  }
}

function isSet({ label, key }: KeyedField, message: JsonObject): boolean {
  const value = message[key];
  if (label === "single") return value !== undefined;
  return (Array.isArray(value) ? value : Object.keys(value as object)).length > 0;
}
