import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { file_tenon_v1_plugin } from "#gen/plugin";
import { file_tenon_v1_tools } from "#gen/tools";
import { CALL_PATH } from "#sdk/gen/call-path";
import { codecFor } from "#sdk/wire/codec";
import { Reader } from "#sdk/wire/reader";
import { Writer } from "#sdk/wire/writer";
import { messageOf, runs } from "../api/faults/arbitraries.js";
import { outcomeOf } from "../fuzz/mutations.js";

const schemas = [...file_tenon_v1_tools.messages, ...file_tenon_v1_plugin.messages].filter(({ typeName }) =>
  CALL_PATH.has(typeName),
);

describe.each(schemas.map((schema) => [schema.name, schema]))("%s", (_, schema) => {
  const messages = messageOf(schema, { likely: () => undefined });
  const encoded = (message) => Buffer.from(toBinary(schema, create(schema, message)));

  test("is written and read as the library does, with no need to fall back", () => {
    const { read, write } = CALL_PATH.get(schema.typeName);
    const agrees = (message) => {
      const [writer, bytes] = [new Writer(), encoded(message)];
      write(writer, message);
      expect(Buffer.compare(writer.take(), bytes)).toBe(0);
      expect(read(new Reader(bytes), bytes.length)).toEqual(fromBinary(schema, bytes));
    };
    fc.assert(fc.property(messages, agrees), runs(40));
  });

  test("is merged or refused as the library does when its bytes are joined, cut or changed", () => {
    const { decode } = codecFor(schema);
    const agrees = (first, second, place, byte) => {
      const joined = Buffer.concat([encoded(first), encoded(second)]);
      const at = place % (joined.length + 1);
      const changed = Buffer.concat([joined.subarray(0, at), Buffer.of(byte), joined.subarray(at + 1)]);
      for (const bytes of [joined, joined.subarray(0, at), changed]) {
        expect(outcomeOf(() => decode(bytes))).toEqual(outcomeOf(() => fromBinary(schema, bytes)));
      }
    };
    fc.assert(fc.property(messages, messages, fc.nat(60), fc.nat(255), agrees), runs(60));
  });
});

test("a value that its field cannot hold is refused, and the next message is whole", () => {
  const schema = schemas.find(({ name }) => name === "PipelineRequest");
  const { encode, decode } = codecFor(schema);
  expect(() => encode({ calls: [{ id: -1 }] })).toThrow("tenon.v1.PipelineCall.id");
  expect(decode(encode({ cancel: [7] }))).toMatchObject({ calls: [], cancel: [7] });
});

test.each(["a", "é", "猫", "🙂", "\uFFFD", "\uD800"])("texts of %j are whole at every size", (character) => {
  const schema = schemas.find(({ name }) => name === "PipelineRequest");
  const { encode, decode } = codecFor(schema);
  const calls = [1, 32, 33, 127, 128, 1023, 1024, 16_384, 70_000, 5, 300_000].map((length, id) => ({
    id,
    request: { inputJson: character.padStart(length, "x") },
  }));
  const bytes = toBinary(schema, create(schema, { calls }));
  expect(Buffer.compare(encode({ calls }), bytes)).toBe(0);
  expect(decode(bytes)).toEqual(fromBinary(schema, bytes));
});
