import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { AdminService } from "#gen/admin";
import { TokenService } from "#gen/tokens";
import { Code } from "#sdk/errors";
import { DEFAULT_CLIENT_PERMISSIONS } from "../../../broker/base/names.js";
import { failureOf } from "../../support/failure.js";
import { dumpOf, ON_POSTGRES } from "../../support/postgres.js";
import { BAD_TOKEN, BrokerWithStacks, connect, holder, NOT_PERMITTED } from "./support.js";

const broker = new BrokerWithStacks();
beforeAll(() => broker.setUp());
afterAll(() => broker.close());

const tokens = () => broker.stub(TokenService);
const listed = async (name) => (await tokens().listTokens({})).tokens.filter((token) => token.name === name);

test("the command line makes, uses, lists and revokes a token", async () => {
  const limits = ["--permissions", "memory.read", "--tools", "own.*, deputy.who", "--stacks", "work"];
  const created = await broker.cli(["token", "create", "laptop", ...limits, "--expires", "90d"]);
  expect(created).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^tenon_\w{8}_[\w-]{43}\n$/),
    stderr: expect.stringContaining(
      "may call own.*, deputy.who, and may also use memory.read, on the stacks work",
    ),
  });
  const id = `laptop.${created.stdout.slice(6, 14)}`;
  const call = () => broker.cli(["call", "own.who"], { env: { TENON_TOKEN: created.stdout } });
  expect(JSON.parse((await call()).stdout)).toEqual({ caller: "client:laptop", stackId: "work" });

  const [{ createdAt, expiresAt }] = await listed("laptop");
  expect(expiresAt.seconds - createdAt.seconds).toBe(90n * 86_400n);
  expect((await broker.cli(["token", "list"])).stdout.split("\n")[1].split(/ +/)).toEqual([
    id,
    expect.stringMatching(/Z$/),
    expect.stringMatching(/Z$/),
    "work",
    "memory.read,tools.call:own.*,tools.call:deputy.who",
  ]);
  expect((await broker.cli(["token", "revoke", "laptop"])).stdout).toBe(`Revoked ${id}\n`);
  expect(await call()).toMatchObject({ code: 1, stderr: expect.stringContaining("revoked") });
});

describe("a token", () => {
  test("has a client's defaults, and can neither administer nor take another name", async () => {
    const client = await holder(broker, "plain");
    expect(await listed("plain")).toMatchObject([{ permissions: DEFAULT_CLIENT_PERMISSIONS, stackIds: [] }]);
    for (const refused of [
      () => client.stub(TokenService).createToken({ name: "more" }),
      () => client.stub(TokenService).listTokens({}),
      () => client.stub(TokenService).revokeTokens({ idOrName: "plain" }),
      () => client.stub(AdminService).listPlugins({}),
      () => connect(broker.address, { token: client.value, as: "other" }).call("own.who"),
    ]) {
      expect(await failureOf(refused())).toMatchObject(NOT_PERMITTED);
    }
  });

  test("is refused on the plugins' socket, and when altered", async () => {
    const { value } = await holder(broker, "astray");
    const onPluginSocket = connect(`unix://${broker.home.pluginSocket}`, { token: value });
    expect(await failureOf(onPluginSocket.call("own.who"))).toMatchObject(BAD_TOKEN);
    const altered = connect(broker.address, { token: value.slice(0, -1) });
    expect(await failureOf(altered.call("own.who"))).toMatchObject(BAD_TOKEN);
  });

  test("has only its permissions and tools, through a plugin that acts for it too", async () => {
    const client = await holder(broker, "narrow", { permissions: ["llm"], tools: ["deputy.*"] });
    expect(new Set((await client.tools.listTools({})).tools.map(({ plugin }) => plugin))).toEqual(
      new Set(["deputy"]),
    );
    expect(await failureOf(client.call("own.who"))).toMatchObject(NOT_PERMITTED);
    expect((await failureOf(client.call("deputy.relay", { tool: "own.who" }))).message).toContain(
      "client:narrow lacks the permission tools.call:own.who",
    );
    expect(await failureOf(client.memory.searchMemories({}))).toMatchObject(NOT_PERMITTED);
  });

  test("can be rotated without a gap", async () => {
    const old = await holder(broker, "rotated");
    const fresh = await holder(broker, "rotated");
    const watch = fresh.tools.watchTools({});
    await watch.next();
    await old.revoke();
    expect(await failureOf(old.call("own.who"))).toMatchObject(BAD_TOKEN);
    expect(await fresh.call("own.who")).toMatchObject({ caller: "client:rotated" });
    const third = await holder(broker, "rotated");
    expect((await tokens().revokeTokens({ idOrName: "rotated" })).ids).toEqual([fresh.id, third.id].sort());
    expect((await failureOf(watch)).message).toBe(`The token ${fresh.id} was revoked`);
  });

  test("expires, which ends its streams, and stays listed", async () => {
    // The daemon shares this clock, which stands still until the stream is open.
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const client = await holder(broker, "brief", { lifetimeMs: 200 });
    const watch = client.tools.watchTools({});
    await watch.next();
    vi.useRealTimers();
    expect(await failureOf(watch)).toMatchObject({
      ...BAD_TOKEN,
      message: expect.stringMatching(/expired at/),
    });
    expect(await failureOf(client.call("own.who"))).toMatchObject(BAD_TOKEN);
    expect(await listed("brief")).toMatchObject([{ expired: true }]);
  });

  test("is in no file of the home and no log", async () => {
    const { value, call } = await holder(broker, "hidden");
    await call("own.who");
    const files = readdirSync(broker.home.root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const dump = ON_POSTGRES ? dumpOf(broker.database) : "";
    const everything = [...files, dump, JSON.stringify(broker.log)].join();
    expect(everything.includes("hidden.")).toBe(true);
    expect(everything.includes(value.slice(15))).toBe(false);
  });
});

test.each([
  [{ name: "Has Space" }, "/name must be"],
  [{ permissions: ["memory.raed"] }, `"memory.raed" is not a client's permission`],
  [{ permissions: ["act_as_caller"] }, "is not a client's permission"],
  [{ permissions: [""] }, "is not a client's permission"],
  [{ tools: ["own"] }, "is not a pattern of tool ids"],
  [{ tools: Array(257).fill("*") }, "at most 256"],
  [{ stackIds: ["wrok"] }, 'did you mean "work"'],
  [{ stackIds: [""] }, "is not a stack"],
  [{ lifetime: {} }, "/lifetime must be"],
  [{ lifetime: { seconds: -5 } }, "/lifetime must be"],
])("a bad request is refused (%#)", async (request, message) => {
  expect(await failureOf(tokens().createToken({ name: "bad", ...request }))).toMatchObject({
    code: Code.InvalidArgument,
    message: expect.stringContaining(message),
  });
  expect(await listed("bad")).toEqual([]);
});

test("revoking what is not a token says so, without repeating it", async () => {
  const { value } = await holder(broker, "pasted");
  const error = await failureOf(tokens().revokeTokens({ idOrName: value }));
  expect(error.reason).toBe("TOKEN_NOT_FOUND");
  expect(error.message).not.toContain(value);
});

test("tokens are listed in pages", async () => {
  await Promise.all(["a", "b", "c"].map((name) => tokens().createToken({ name })));
  const first = await tokens().listTokens({ pageSize: 2 });
  const rest = await tokens().listTokens({ pageToken: first.nextPageToken });
  expect(first.tokens).toHaveLength(2);
  expect([...first.tokens, ...rest.tokens]).toEqual((await tokens().listTokens({})).tokens);
});
