import { expect, test } from "vitest";
import { z } from "zod";
import { binary, Code, fileResult, imageResult, tool } from "#sdk";
import { stringify } from "#sdk/json";
import { prepareTools } from "#sdk/plugin/toolset";

const loop = { id: 1n, items: [] };
loop.items.push(loop);

test.each([
  [{ a: [new Map([[1, 2]])] }, "/a/0", "a value of type Map"],
  [{ "a/b": new Set([1]) }, "/a~1b", "a value of type Set"],
  [{ a: Promise.resolve(1) }, "/a", "a value of type Promise"],
  [{ a: new Error("lost") }, "/a", "a value of type Error"],
  [{ a: /x/ }, "/a", "a value of type RegExp"],
  [{ a: new ArrayBuffer(1) }, "/a", "a value of type ArrayBuffer"],
  [{ a: Float32Array.of(1) }, "/a", "a value of type Float32Array"],
  [{ a: { toJSON: () => ({ b: Number.NaN }) } }, "/a/b", "NaN"],
  [{ big: 1n, a: -Infinity }, "/a", "-Infinity"],
  [{ a: new Date("never") }, "/a", "an invalid Date"],
  [[1, () => 2], "/1", "a function"],
  [Symbol("a"), "", "a symbol"],
  [loop, "/items/0", "a circular reference"],
])("what JSON cannot hold is refused by its path: %#", (value, path, what) => {
  const violations = [{ path, message: `JSON cannot hold ${what}` }];
  expect(() => stringify(value)).toThrow(expect.objectContaining({ code: Code.Internal, violations }));
  expect(() => stringify(value, "input")).toThrow(
    expect.objectContaining({ code: Code.InvalidArgument, violations }),
  );
});

test("what JSON.stringify writes well is written the same", () => {
  const shared = {};
  const value = {
    empty: [shared, shared, Object.create(null), new (class {})(), null, undefined],
    lookalikes: [{ 0: 1 }, { type: "Buffer", data: [1] }, "null {}"],
    converted: [new Date(0), new URL("file:///a"), Object.assign(new Map(), { toJSON: () => [] }), Object(1)],
    absent: undefined,
    method() {},
  };
  expect(stringify(value)).toBe(JSON.stringify(value));
});

test("bytes are base64 wherever they are, and the value is left as it was", () => {
  const part = Uint8Array.of(0, 251, 255, 0).subarray(1, 3);
  const value = { list: [part, Buffer.from("hi"), new Uint8Array()] };
  expect(stringify(value)).toBe('{"list":["+/8=","aGk=",""]}');
  expect(value.list[0]).toBe(part);
  expect(stringify({ part, id: 9007199254740993n })).toBe('{"part":"+/8=","id":9007199254740993}');
});

function prepare(definition) {
  const prepared = prepareTools({ it: tool(definition) }, "test").get("test.it");
  const call = async (input) => JSON.parse(await prepared.run({ inputJson: JSON.stringify(input) }));
  return prepared && { ...prepared.definition, call };
}

const HI = Uint8Array.of(104, 105);

test("a plain schema gives bytes where it says `binary`, and text where it only names the encoding", async () => {
  const input = {
    type: "object",
    properties: {
      text: { type: "string", contentEncoding: "base64" },
      files: { type: "array", items: { $ref: "#/$defs/file" } },
    },
    additionalProperties: binary,
    $defs: { file: { ...binary, description: "A file" } },
  };
  const seen = [];
  const { call } = prepare({ input, run: (given) => seen.push(given) });
  await call({ text: "aGk=", files: ["aGk="], other: "" });
  expect(seen).toEqual([{ text: "aGk=", files: [HI], other: new Uint8Array() }]);
  await expect(call({ files: ["aGk=", "a b"] })).rejects.toMatchObject({
    code: Code.InvalidArgument,
    violations: [{ path: "/files/1" }],
  });
});

test("zod's Uint8Array is binary in both schemas, in the branch of a union that has it", async () => {
  const bytes = z.instanceof(Uint8Array);
  const part = z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("bytes"), data: bytes }),
    z.object({ kind: z.literal("text"), data: z.string() }),
  ]);
  const schema = z.object({ parts: z.array(part), cover: bytes.describe("A cover").nullable() });
  const seen = [];
  const { call, inputSchemaJson, outputSchemaJson } = prepare({
    input: schema,
    output: schema,
    run: (given) => seen.push(given) && given,
  });
  const input = { parts: ["text", "bytes"].map((kind) => ({ kind, data: "aGk=" })), cover: "aGk=" };
  expect(await call(input)).toEqual(input);
  expect(seen).toMatchObject([{ parts: [{ data: "aGk=" }, { data: HI }], cover: HI }]);
  for (const json of [inputSchemaJson, outputSchemaJson]) {
    expect(JSON.parse(json).properties.cover.anyOf[0]).toEqual({ ...binary, description: "A cover" });
  }
});

test("a zod schema with bytes is still refused for its other parts that have no JSON form", () => {
  for (const other of [z.date(), z.instanceof(Map), z.custom(() => true)]) {
    expect(prepare({ input: z.object({ data: z.instanceof(Uint8Array), other }), run() {} })).toBeUndefined();
  }
});

test("content passes an output schema that does not mention it", async () => {
  const run = () => ({ width: 1, ...imageResult(HI, "image/png") });
  for (const object of [z.object, z.strictObject]) {
    expect(await prepare({ output: object({ width: z.int() }), run }).call({})).toEqual(run());
  }
  expect(fileResult(HI, "a/b#.txt")._content[0].resource.uri).toBe("file:///a%2Fb%23.txt");
});
