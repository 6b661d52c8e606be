// Never run: `make check` compiles it.
import { binary, type Client, imageResult, rawJson, tool } from "tenon-sdk";
import { expectTypeOf } from "vitest";
import { z } from "zod";

tool({
  input: z.object({
    title: z.string(),
    copies: z.int().default(1),
    words: z.string().transform((text) => text.split(" ")),
    note: z.string().optional(),
  }),
  run(input, context) {
    expectTypeOf(input).toEqualTypeOf<{ title: string; copies: number; words: string[]; note?: string }>();
    expectTypeOf(context.getConfig("limit", 10)).toEqualTypeOf<number>();
    expectTypeOf(context.getConfig<string>("mode")).toEqualTypeOf<string | undefined>();
  },
});

tool({
  input: {
    type: "object",
    properties: {
      mode: { enum: ["fast", "slow"] },
      copies: { type: "integer", default: 1 },
      note: { type: "string" },
    },
    required: ["mode"],
    additionalProperties: false,
  },
  run(input) {
    expectTypeOf(input).toEqualTypeOf<{ mode: "fast" | "slow"; copies: number; note?: string }>();
  },
});

tool({ run: (input) => expectTypeOf(input).toEqualTypeOf<Record<string, unknown>>() });

tool({
  input: {
    type: "object",
    properties: {
      data: { ...binary, description: "A file" },
      text: { type: "string", contentEncoding: "base64" },
    },
    required: ["data", "text"],
    additionalProperties: false,
  },
  output: binary,
  run(input) {
    expectTypeOf(input).toEqualTypeOf<{ data: Uint8Array; text: string }>();
    return input.data;
  },
});

tool({
  input: z.object({ data: z.instanceof(Uint8Array) }),
  output: z.object({ size: z.int() }),
  run: ({ data }) => ({ size: data.length, ...imageResult(data, "image/png") }),
});

const output = z.object({ count: z.int(), unit: z.enum(["page", "word"]).default("page") });
tool({ output, run: () => ({ count: 1 }) });
tool({ output, run: async () => ({ count: 1, unit: "word" as const }) });
tool({ output, run: () => rawJson('{"count": 1, "unit": "page"}') });
// @ts-expect-error: count is a number
tool({ output, run: () => ({ count: "one" }) });
// @ts-expect-error: the result is a string
tool({ output: { type: "string" }, run: () => 1 });

/** With no declarations from `tenon tools --types`, any id and any object will do. */
export async function callsUntyped<Id extends string, Output>(client: Client, id: Id): Promise<Output> {
  expectTypeOf(await client.call("shelf.add", { title: 1 })).toEqualTypeOf<Record<string, unknown>>();
  expectTypeOf(await client.call<{ n: number }>(id)).toEqualTypeOf<{ n: number }>();
  // biome-ignore lint/suspicious/noExplicitAny: programs do ask for this.
  expectTypeOf(await client.tools.call<any>("shelf.add", {}, { timeoutMs: 1 })).toBeAny();
  return client.call(id, {});
}

export async function readsMemories(client: Client): Promise<void> {
  for (const goal of await client.getGoals()) expectTypeOf(goal.title).toEqualTypeOf<string>();
  for (const { memory } of await client.search("books")) {
    if (memory.kind === "episode") expectTypeOf(memory.lessons).toEqualTypeOf<string[]>();
  }
}
