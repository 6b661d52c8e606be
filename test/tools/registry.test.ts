import { create } from "@bufbuild/protobuf";
import { pino } from "pino";
import { expect, test } from "vitest";
import { ToolDefinitionSchema } from "#gen/tools";
import { ToolRegistry } from "../../broker/tools/registry.js";
import { compileTools } from "../../broker/tools/tool.js";
import { echoing, failureOf, lab, sharedBroker } from "../support/lab.js";
import { openWorkers } from "../support/memory.js";

const claim = `plugin.tools.both = () => ({ by: process.env.RAW_NAME });
  plugin.definitions.both = { namespace: "common", title: "Both", category: "shared" };`;

const broker = sharedBroker({
  files: {
    // The one that is first by name registers last.
    ...lab("alpha", `${claim} while (!fs.existsSync("../../journal")) await sleep(10);`),
    ...lab(
      "beta",
      claim +
        echoing({
          a: { namespace: "tenon" },
          b: { namespace: "workflow" },
          c: { namespace: "alpha" },
          d: { namespace: "dot.ted" },
          "e f": {},
          g: { minTrust: 2 },
          h: { timeoutMs: 0 },
          "dotted.name": {},
        }),
    ),
    ...lab("changing"),
  },
});

const register = (tools) =>
  broker.call("changing.send", {
    id: 0,
    body: { case: "registration", value: { tools: [{ name: "send" }, ...tools] } },
  });
const toolsOf = async (name) => (await broker.plugin(name)).tools;

async function pages(query) {
  const found = [];
  let pageToken = "";
  do {
    const page = await broker.tools.listTools({ ...query, pageToken });
    found.push(page.tools.map(({ id }) => id));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return found;
}

test("a tool that breaks a rule is left out alone, and the status says why", async () => {
  const { warnings, tools } = await broker.plugin("beta");
  expect(warnings.toSorted()).toEqual(
    [
      /alpha\.c .*name of another plugin/,
      /beta\.e f .*a name is/,
      /beta\.g .*min_trust/,
      /beta\.h .*timeout_ms/,
      /common\.both .*the plugin alpha has/,
      /dot\.ted\.d .*a namespace is/,
      /tenon\.a .*reserved/,
      /workflow\.b .*reserved/,
    ].map((words) => expect.stringMatching(words)),
  );
  expect(tools).not.toContain("alpha.c");
  expect(await broker.call("beta.dotted.name")).toEqual({});
});

test("an id lists that tool alone, or none", async () => {
  expect(await pages({ id: "common.both" })).toEqual([["common.both"]]);
  expect(await pages({ id: "common" })).toEqual([[]]);
});

test("of two claims to an id the first by name wins, and the other takes over when it goes", async () => {
  expect(await broker.call("common.both")).toEqual({ by: "alpha" });
  expect(broker.log).toContainEqual(
    expect.objectContaining({
      msg: "tool_registered",
      tool_id: "common.both",
      category: "shared",
      name: "Both",
      path_type: "user",
    }),
  );
  await broker.admin.unloadPlugin({ name: "alpha" });
  expect(await broker.call("common.both")).toEqual({ by: "beta" });
  expect((await failureOf(broker.call("alpha.c"))).message).toContain("tenon plugin load alpha");
});

test("a new registration replaces the tools, and watchers hear of it", async () => {
  const notices = broker.tools.watchTools({});
  await notices.next();
  await register([{ name: "echo", inputSchemaJson: '{"required": ["a"]}' }, { name: "echo" }]);
  await notices.next();
  await notices.return();
  expect(await broker.plugin("changing")).toMatchObject({
    tools: ["changing.echo", "changing.send"],
    warnings: [expect.stringContaining("registered twice")],
  });
  expect(await failureOf(broker.call("changing.echo"))).toMatchObject({ reason: "INVALID_INPUT" });
  expect(await failureOf(broker.call("changing.info"))).toMatchObject({ reason: "TOOL_NOT_FOUND" });
});

test("an example that is no input of its tool is left out, and the tool stays", async () => {
  const exact = '{"n": 9007199254740993}';
  const bad = [
    "[]",
    "{",
    "{}",
    `{"n": "${"é".repeat(40_000)}"}`,
    `{"n": ${"[".repeat(70)}${"]".repeat(70)}}`,
  ];
  const examplesJson = [...bad, ...Array(20).fill(exact)];
  await register([{ name: "shown", inputSchemaJson: '{"required": ["n"]}', examplesJson }]);
  await expect.poll(() => toolsOf("changing")).toContain("changing.shown");
  const { tools } = await broker.tools.listTools({ id: "changing.shown" });
  expect(tools[0].definition.examplesJson).toEqual(Array(11).fill(exact));
  expect((await broker.plugin("changing")).warnings).toEqual(
    [
      /first 16 examples of changing\.shown/,
      /Example 1 .*must be a JSON object/,
      /Example 2 .*not valid JSON/,
      /Example 3 .*required/,
      /Example 4 .*more than 65536 bytes/,
      /Example 5 .*more than 64 deep/,
    ].map((words) => expect.stringMatching(words)),
  );
});

test("ListTools pages in order, by count and by size, within a category", async () => {
  const many = Array.from({ length: 1001 }, (_, index) => ({ name: `t${index}`, category: "many" }));
  const wordy = ["x", "y", "z"].map((name) => ({
    name,
    category: "wordy",
    description: "w".repeat(400_000),
  }));
  await register([...many, ...wordy]);
  await expect.poll(() => toolsOf("changing")).toHaveLength(1005);
  const lengths = async (query) => (await pages(query)).map((page) => page.length);
  expect(await lengths({ category: "many" })).toEqual([1000, 1]);
  expect(await lengths({ category: "wordy" })).toEqual([2, 1]);
  expect(await lengths({ category: "none" })).toEqual([0]);
  expect(await lengths({ category: "many", pageSize: 143 })).toEqual(Array(7).fill(143));
  expect((await pages({ category: "many", pageSize: 300 })).flat()).toEqual(
    many.map(({ name }) => `changing.${name}`).sort(),
  );
});

test("a user's tool replaces a built-in one, which returns when it goes", async () => {
  const registry = new ToolRegistry(pino({ enabled: false }));
  const offer = async (name, origin, names) => {
    const provider = { name, origin };
    const definitions = names.map((name) => create(ToolDefinitionSchema, { name, namespace: "text" }));
    registry.set(
      provider,
      (await compileTools(provider, definitions, { previous: [], workers: openWorkers() })).tools,
    );
    return provider;
  };
  const owners = () => registry.list().map(({ id, provider }) => `${id} ${provider.name}`);
  registry.reserveNamespaces(["builtin", "text"]);
  await offer("builtin", "builtin", ["count", "split"]);
  const user = await offer("text", "user", ["count"]);
  expect(owners()).toEqual(["text.count text", "text.split builtin"]);
  expect(registry.report(user).warnings).toEqual([
    "Tool text.count displaces the built-in tool of that id, for every caller",
  ]);
  registry.set(user, []);
  expect(registry.report(user).warnings).toEqual([]);
  expect(owners()).toEqual(["text.count builtin", "text.split builtin"]);
});
