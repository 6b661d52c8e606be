import { type DescField, type DescMessage, ScalarType } from "@bufbuild/protobuf";
import fc from "fast-check";

/** `FAULTS_SEED=7 FAULTS_SCALE=20` makes other inputs, and twenty times as many. */
export function runs(count: number) {
  const { FAULTS_SEED = 1, FAULTS_SCALE = 1 } = process.env;
  // What a daemon answers depends on what it was sent before, so shrinking would mislead.
  return { seed: Number(FAULTS_SEED), numRuns: Math.ceil(count * Number(FAULTS_SCALE)), endOnFailure: true };
}

const ODD_TEXTS = [
  ...["", " ", "\0", "a\0b", "\n", "\u001b[2J", "\ufeff", "\u202e", "\uffff", "İß", "😀", "e\u0301"],
  ...["%", "_", "?", "\\", "'", '"', "*", ".", "..", "$1", "-1", "1e999", "NaN", "AND", "{{", "("],
  ...["__proto__", "constructor", "toString", "x".repeat(300), "😀".repeat(3000), `a${"😀".repeat(3000)}`],
  "00000000-0000-0000-0000-000000000000",
];

const ODD_JSON = [
  ...["{}", "[]", "null", "1", '"a"', "{", '{"a":1}x', '{"a":1,"a":2}', '{"a":1e999}', '{"a":-0}'],
  ...['{"a":"\\u0000"}', '{"\\ud800":"\\ud800"}', '{"__proto__":{"a":1}}', '{"a":9007199254740993}'],
  ...['{"type":"object"}', '{"type":"\\ud800"}', '{"$ref":"#"}', '{"$ref":"#/no"}', '{"pattern":"("}'],
  ...['{"$schema":1}', '{"$id":{}}', '{"required":["\\ud800"]}', '{"properties":{"a":null}}', "true"],
  `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`,
];

export const oddText = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom(...ODD_TEXTS) },
  // With no slash, a text that is taken for a name is never a path or a URL.
  fc.string({ unit: "binary" }).map((text) => text.replaceAll("/", "")),
);
export const oddJson = fc.oneof(fc.constantFrom(...ODD_JSON), fc.json({ maxDepth: 2 }), oddText);
export const noProtobuf = fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from([0x0f, ...bytes]));

const small = fc.integer({ min: 0, max: 3 });
const real = fc.oneof(small, fc.double(), fc.constantFrom(0.5, Number.NaN, Infinity, -Infinity, -1));
const SCALARS = {
  [ScalarType.BOOL]: fc.boolean(),
  [ScalarType.BYTES]: fc.oneof(
    fc.uint8Array(),
    oddJson.map((text) => Buffer.from(text)),
  ),
  [ScalarType.DOUBLE]: real,
  [ScalarType.FLOAT]: fc.oneof(small, fc.float()),
  [ScalarType.INT32]: fc.oneof(small, fc.integer(), fc.constantFrom(-(2 ** 31), 2 ** 31 - 1)),
  [ScalarType.UINT32]: fc.oneof(small, fc.nat(2 ** 32 - 1), fc.constantFrom(2 ** 31, 2 ** 32 - 1)),
  [ScalarType.INT64]: fc.oneof(small.map(BigInt), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
  [ScalarType.UINT64]: fc.oneof(small.map(BigInt), fc.bigInt(0n, 2n ** 64n - 1n)),
};

interface Hints {
  /** Values that get a request past its first checks. */
  likely(field: DescField): fc.Arbitrary<unknown> | undefined;
  /** A field that is never set. */
  omits?(field: DescField): boolean;
}

/** Any message of a type, in the form that `create` takes. */
export function messageOf(schema: DescMessage, hints: Hints): fc.Arbitrary<object> {
  const entries = schema.members.flatMap((member) => {
    const fields = (member.kind === "oneof" ? member.fields : [member]).filter(
      (field) => !hints.omits?.(field),
    );
    if (fields.length === 0) return [];
    const values = fields.map((field) =>
      fieldOf(field, hints).map((value) =>
        member.kind === "oneof" ? { case: field.localName, value } : value,
      ),
    );
    const isRefinement =
      member.kind === "field" && (member.proto.proto3Optional || member.name === "page_token");
    return [
      [member.localName, fc.option(fc.oneof(...values), { nil: undefined, freq: isRefinement ? 2 : 10 })],
    ];
  });
  return fc.record(Object.fromEntries(entries));
}

function fieldOf(field: DescField, hints: Hints) {
  const odd = oddValueOf(field, hints);
  const likely = hints.likely(field);
  const value = likely ? fc.oneof({ weight: 3, arbitrary: likely }, odd) : odd;
  if (field.fieldKind === "map") return fc.dictionary(oddText, value, { maxKeys: 2 });
  return field.fieldKind === "list" ? fc.array(value, { maxLength: 3 }) : value;
}

function oddValueOf(field: DescField, hints: Hints) {
  if (field.message) return messageOf(field.message, hints);
  if (field.enum) return fc.integer({ min: -1, max: field.enum.values.length });
  if (field.scalar !== ScalarType.STRING) return SCALARS[field.scalar];
  return field.name.endsWith("_json") ? oddJson : oddText;
}
