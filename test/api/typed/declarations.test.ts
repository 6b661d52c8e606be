import { spawnSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ROOT, startBroker, writeFiles } from "../../support/broker.js";
import { runs } from "../faults/arbitraries.js";
import { toolSchema } from "./schemas.js";
import { schemaPlugin } from "./support.js";

const string = { type: "string" };
const TOOLS = {
  add: {
    description: "Ends a comment: */",
    input: {
      type: "object",
      properties: {
        title: string,
        copies: { type: "integer", default: 1 },
        cover: { ...string, contentEncoding: "base64" },
        state: { enum: ["new", "worn"] },
        "shelf-mark": {
          type: "array",
          items: [string, { type: "number" }],
          minItems: 2,
          additionalItems: false,
        },
        sequel: { $ref: "#" },
      },
      required: ["title", "copies"],
    },
    output: {
      type: "object",
      properties: { id: { type: "integer" }, note: { anyOf: [string, { type: "null" }] } },
      required: ["id"],
    },
  },
  find: {
    input: {
      oneOf: [
        { properties: { by: { const: "title" }, title: string }, required: ["by", "title"] },
        { properties: { by: { const: "year" }, year: { type: "integer" } }, required: ["by", "year"] },
      ],
    },
  },
  list: {},
};

const PROGRAM = `
import { type Client, tool } from "tenon-sdk";

export async function use(client: Client, someId: string) {
  const added = await client.call("shelf.add", { title: "Emma", copies: 2n, cover: new Uint8Array(), sequel: { title: "Kim" } });
  const known: [number, string | null | undefined] = [added.id, added.note];
  await client.call("shelf.add", { title: "Emma", "shelf-mark": ["A", 1] }, { timeoutMs: 1 });
  await client.call("shelf.find", { by: "year", year: 1815 });
  await client.call("shelf.list");
  await client.call("other.tool", { anything: 1 });
  await client.call(someId, {});
  const own: { n: number } = await client.call<{ n: number }>("shelf.add", {});
  // @ts-expect-error
  added.nope;
  // @ts-expect-error
  await client.call("shelf.add");
  // @ts-expect-error
  await client.call("shelf.add", { title: 1 });
  // @ts-expect-error
  await client.call("shelf.add", { title: "Emma", copise: 2 });
  // @ts-expect-error
  await client.call("shelf.add", { title: "Emma", state: "lost" });
  // @ts-expect-error
  await client.call("shelf.find", { by: "year", title: "Emma" });
  return [known, own];
}

tool({ run: async (_, context) => (await context.tools?.call("shelf.add", { title: "Emma" }))?.id.toFixed() });
`;

test("the printed declarations compile, and type the SDK's calls", async () => {
  const random = fc
    .sample(toolSchema, runs(40))
    .map(({ schema }, index) => [`t${index}`, { input: schema, output: schema }]);
  const broker = await startBroker({
    builtins: true,
    files: schemaPlugin("shelf", { ...TOOLS, ...Object.fromEntries(random) }),
  });
  const { stdout } = await broker.cli(["tools", "--types"]);
  expect(stdout).toContain('"memory.search": {');
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: "es2022",
    module: "preserve",
    paths: { "tenon-sdk": [join(ROOT, "sdk-ts/dist/index.d.ts")] },
  };
  writeFiles(broker.dir, {
    "client/tools.ts": stdout,
    "client/main.ts": PROGRAM,
    "client/tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  const tsc = spawnSync(join(ROOT, "node_modules/.bin/tsc"), {
    cwd: join(broker.dir, "client"),
    encoding: "utf8",
  });
  expect({ status: tsc.status, errors: tsc.stdout }).toEqual({ status: 0, errors: "" });
});
