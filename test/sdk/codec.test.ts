import { create, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { file_tenon_v1_plugin } from "#gen/plugin";
import { file_tenon_v1_tools } from "#gen/tools";
import { codecFor } from "#sdk/wire/codec";
import { isOnCallPath, specialise } from "#sdk/wire/specialise";
import { messageOf, runs } from "../api/faults/arbitraries.js";
import { outcomeOf } from "../fuzz/mutations.js";

const schemas = [...file_tenon_v1_tools.messages, ...file_tenon_v1_plugin.messages].filter(isOnCallPath);

describe.each(schemas.map((schema) => [schema.name, schema]))("%s", (_, schema) => {
  const messages = messageOf(schema, { likely: () => undefined });
  const encoded = (message) => toBinary(schema, create(schema, message));

  test("has only fields that can be specialised", () => {
    for (const { fieldKind, scalar } of schema.fields) {
      expect(fieldKind).not.toBe("map");
      expect([undefined, ScalarType.STRING, ScalarType.BOOL, ScalarType.UINT32, ScalarType.INT32]).toContain(
        scalar,
      );
    }
  });

  test("is written and read as the library does, with no need to fall back", () => {
    const { read, write } = specialise(schema, codecFor);
    const agrees = (message) => {
      const [writer, bytes] = [new BinaryWriter(), encoded(message)];
      write(writer, message);
      expect(Buffer.compare(writer.finish(), bytes)).toBe(0);
      expect(read(new BinaryReader(bytes), bytes.length, Buffer.from(bytes))).toEqual(
        fromBinary(schema, bytes),
      );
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
