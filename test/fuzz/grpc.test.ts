import { once } from "node:events";
import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { fromBinary } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import fc from "fast-check";
import { expect, test } from "vitest";
import { file_tenon_v1_plugin } from "#gen/plugin";
import { file_tenon_v1_tools } from "#gen/tools";
import { CALL_PATH } from "#sdk/gen/call-path";
import { codecFor } from "#sdk/wire/codec";
import { meterMessages } from "../../broker/api/grpc/metering.js";
import { runs } from "../api/faults/arbitraries.js";
import { cut, cutSizes, outcomeOf } from "./mutations.js";

/** Fields that no encoder would write: repeated, unknown, of the wrong type, too wide, or not UTF-8. */
const { fields } = fc.letrec((tie) => {
  const field = (type, values, write) =>
    fc
      .tuple(fc.oneof(fc.integer({ min: 1, max: 3 }), fc.nat(12)), values)
      .map(([number, value]) => new BinaryWriter().tag(number, type)[write](value).finish());
  const any = fc.oneof(
    { maxDepth: 3 },
    field(WireType.Varint, fc.bigInt(0n, 2n ** 64n - 1n), "uint64"),
    field(WireType.LengthDelimited, fc.constantFrom("", "a", "\ufeffé😀", "x".repeat(200)), "string"),
    field(WireType.LengthDelimited, fc.uint8Array({ maxLength: 6 }), "bytes"),
    field(WireType.Bit32, fc.nat(), "fixed32"),
    { weight: 3, arbitrary: field(WireType.LengthDelimited, tie("fields"), "bytes") },
  );
  return { fields: fc.array(any, { maxLength: 3 }).map((list) => Buffer.concat(list)) };
});

test("the codec reads or refuses any fields as protobuf-es does", () => {
  const schemas = [...file_tenon_v1_tools.messages, ...file_tenon_v1_plugin.messages].filter(({ typeName }) =>
    CALL_PATH.has(typeName),
  );
  const property = fc.property(fields, (bytes) => {
    for (const schema of schemas) {
      const expected = outcomeOf(() => fromBinary(schema, bytes));
      expect(
        outcomeOf(() => codecFor(schema).decode(bytes)),
        schema.name,
      ).toEqual(expected);
    }
  });
  fc.assert(property, runs(150));
});

test("metering passes on every byte however it is cut, and no message before there is room for it", async () => {
  const MAX_BYTES = 280;
  const message = fc.record({
    length: fc.oneof(fc.nat(6), fc.nat(300)),
    isCompressed: fc.boolean(),
    room: fc.constantFrom("now", "later", "refused"),
  });
  const property = fc.asyncProperty(
    fc.array(message, { maxLength: 6 }),
    cutSizes,
    async (messages, sizes) => {
      const framed = messages.map(({ length, isCompressed }, index) => {
        const bytes = Buffer.alloc(5 + length, index);
        bytes.writeUInt32BE(length, bytes.writeUInt8(Number(isCompressed)));
        return bytes;
      });
      const [passed, reserved, early] = [[], [], []];
      let isWaiting = false;
      const call = {
        stream: new PassThrough(),
        handleDataFrame: (frame) => void passed.push(frame),
      };
      call.stream.on("data", (frame) => call.handleDataFrame(frame));
      let waited = Promise.resolve();
      meterMessages(call, MAX_BYTES, (bytes) => {
        const index = reserved.push(bytes) - 1;
        if (isWaiting) early.push(index);
        if (messages[index].room === "now") return undefined;
        isWaiting = true;
        const room = nextTurn().then(() => {
          isWaiting = false;
          if (Buffer.concat(passed).length > Buffer.concat(framed.slice(0, index)).length + 5)
            early.push(index);
          if (messages[index].room === "refused") throw new Error("There is no room");
        });
        waited = room.catch(() => {});
        return room;
      });
      for (const piece of cut(Buffer.concat(framed), sizes)) call.stream.write(piece);
      await once(call.stream.end(), "end");
      await waited;

      expect(Buffer.concat(passed).toString("hex")).toBe(Buffer.concat(framed).toString("hex"));
      expect(early).toEqual([]);
      const needed = ({ length, isCompressed }) => (isCompressed && length > 0 ? MAX_BYTES : length);
      expect(reserved).toEqual(messages.map((it) => (it.length > MAX_BYTES ? 0 : needed(it))));
    },
  );
  await fc.assert(property, runs(200));
});
