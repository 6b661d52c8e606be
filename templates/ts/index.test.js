import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Code } from "tenon-sdk";
import { startPlugin } from "tenon-sdk/testing";

const { client, stop } = await startPlugin(import.meta.dirname);
after(stop);

test("greets by name, and remembers it", async () => {
  assert.deepEqual(await client.call("__NAME__.greet", { name: "Ada" }), { greeting: "Hello, Ada!" });
  const [found] = await client.search("Ada");
  assert.equal(found?.memory.source, "plugin:__NAME__");
});

test("needs a name", async () => {
  await assert.rejects(client.call("__NAME__.greet", {}), { code: Code.InvalidArgument });
});
