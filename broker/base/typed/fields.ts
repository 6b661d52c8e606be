// The numbers and names of a message's fields.
import { createHash } from "node:crypto";
import { type Field, type FieldType, isScalar, STRUCT, type Type, VALUE } from "./model.js";

export interface FieldDraft extends Omit<Field, "name" | "jsonName" | "number"> {
  /** For a field that is not named after its property. */
  readonly preferredName?: string;
}

/** Above those that protobuf keeps for itself. */
const FIRST_NUMBER = 20_000;
const END_OF_NUMBERS = 2 ** 29;
/** That of a Struct's one field, so that a client made for a Struct is still understood once there are properties. */
const ADDITIONAL_VALUES_NUMBER = 1;

const MAX_NAME_LENGTH = 64;
/** protobuf-es would find these on every message, set or not. */
const INHERITED_NAMES = ["hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"];
/** protoc refuses a JSON name in brackets, and libraries differ on an empty one. */
const UNUSABLE_JSON_NAME = /^$|^\[.*\]$|[\0\p{Cs}]/su;

export function finishFields(drafts: readonly FieldDraft[]): Field[] {
  const numbers = numbersOf(drafts);
  const names = namesOf(drafts, numbers);
  // protoc gives each optional field a oneof of this name, which Python's runtime keeps among the JSON names.
  const oneofs = new Set(Array.from(names.values(), (name) => `_${name}`));
  return drafts.map((draft) => {
    const { preferredName: _, ...field } = draft;
    const [name = "", number = 0] = [names.get(draft), numbers.get(draft)];
    const { property = name, comment } = field;
    if (!UNUSABLE_JSON_NAME.test(property) && !oneofs.has(property))
      return { ...field, name, number, jsonName: property };
    return {
      ...field,
      name,
      number,
      jsonName: name,
      comment: `${comment}\nIts property is ${JSON.stringify(property)}.`,
    };
  });
}

/** A property that is an identifier has the first claim to its name, wherever it stands in the schema. */
function namesOf(
  drafts: readonly FieldDraft[],
  numbers: ReadonlyMap<FieldDraft, number>,
): Map<FieldDraft, string> {
  const taken = new Set(INHERITED_NAMES.map(nameKey));
  const wishes = drafts.map((draft) => {
    const name = draft.preferredName ?? identifier(draft.property ?? "");
    return { draft, name, rank: `${name === draft.property ? 0 : 1}${draft.property}` };
  });
  const names = new Map<FieldDraft, string>();
  for (let { draft, name } of wishes.sort((a, b) => (a.rank < b.rank ? -1 : 1))) {
    while (keysOf(name, draft).some((key) => taken.has(key))) name += `_${numbers.get(draft)}`;
    for (const key of keysOf(name, draft)) taken.add(key);
    names.set(draft, name);
  }
  return names;
}

/**
 * Each number is a digest of the property and its type. Where two collide, both move on to their next
 * digest, so that a client which knows only one of them can never write to the other.
 */
function numbersOf(drafts: readonly FieldDraft[]): Map<FieldDraft, number> {
  const numbers = new Map<FieldDraft, number>();
  const claims = new Map<number, number>();
  for (let round = 0, left = drafts; left.length > 0; round++) {
    for (const draft of left) {
      const number = numberOf(draft, round);
      numbers.set(draft, number);
      claims.set(number, (claims.get(number) ?? 0) + 1);
    }
    left = left.filter((draft) => claims.get(numbers.get(draft) ?? 0) !== 1);
  }
  return numbers;
}

function numberOf({ property, ...type }: FieldDraft, round: number): number {
  if (property === undefined && type.type === VALUE) return ADDITIONAL_VALUES_NUMBER;
  const text = JSON.stringify([property ?? null, signatureOf(type), round]);
  return (
    FIRST_NUMBER +
    (createHash("sha256").update(text).digest().readUInt32BE() % (END_OF_NUMBERS - FIRST_NUMBER))
  );
}

/** All that decides how a field's bytes are read. An object's properties have numbers of their own. */
function signatureOf({ label, type }: FieldType): string {
  return label === "single" ? typeSignature(type) : `${label} ${typeSignature(type)}`;
}

function typeSignature(type: Type): string {
  if (typeof type === "string") return type === STRUCT ? "object" : type;
  const [wrapped] = type.fields;
  return type.kind === "object" || !wrapped ? "object" : `wrapped ${signatureOf(wrapped)}`;
}

/** It begins in lower case, and so is never the name of a message. */
function identifier(property: string): string {
  const name = property
    .slice(0, MAX_NAME_LENGTH)
    .replace(/\W+/g, "_")
    .replace(/^_+|_+$/g, "")
    .replace(/^[A-Z]+/, (capitals) => capitals.toLowerCase());
  if (!name) return "field";
  return /^\d/.test(name) ? `field_${name}` : name;
}

/** Java's accessors of one field, such as `getBodyBytes` for a string `body`, must not be those of another. */
function keysOf(name: string, { label, type }: FieldType): string[] {
  const endings =
    label === "map" ? ["map", "count"] : type === "string" ? ["bytes"] : isScalar(type) ? [] : ["builder"];
  return ["", ...endings].map((ending) => nameKey(name) + ending);
}

/** Names that differ only in case or underscores would be one name in some language. */
function nameKey(name: string): string {
  return name.replaceAll("_", "").toLowerCase();
}
