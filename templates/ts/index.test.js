import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Code } from "tenon-sdk";
import { startPlugin } from "tenon-sdk/testing";

const { client, stop } = await startPlugin(import.meta.dirname);
after(stop);

test("greets by name", async () => {
  assert.deepEqual(await client.call("__NAME__.greet", { name: "Ada" }), { greeting: "Hello, Ada!" });
});

test("needs a name", async () => {
  await assert.rejects(client.call("__NAME__.greet", {}), { code: Code.InvalidArgument });
});
