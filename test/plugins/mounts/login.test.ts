import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MountService } from "#gen/mounts";
import { Code } from "#sdk/errors";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { logIn, ROBOT, startHostedServer } from "./hosted-server.js";

const broker = new TestBroker({ config: { limits: { start_timeout: "100s", health_interval: "1h" } } });
let server: Awaited<ReturnType<typeof startHostedServer>>;

beforeAll(async () => {
  [server] = await Promise.all([startHostedServer(), broker.start()]);
});
afterAll(async () => {
  await broker.close();
  server.close();
});

const ADVICE = 'Run "tenon plugin login docs"';
const read = async () => (await broker.call("docs.resources/read", { uri: "book://emma" })).contents[0].text;
const TEXT = "The text of book://emma";
const refreshes = () => server.state.grants.filter((type) => type === "refresh_token").length;

// Each of these goes on from where the one before it left the login.

test("a server that wants a login stays installed, and says so", async () => {
  const { code, stderr } = await broker.cli(["plugin", "add", "--mcp", "docs", server.url]);
  expect(code).not.toBe(0);
  expect(stderr).toContain(ADVICE);
  await expect(read()).rejects.toThrow(ADVICE);
});

test("a browser on this machine ends the login, which outlasts a restart and is nowhere in the home", async () => {
  const { code, stdout, stderr } = await logIn(broker, "docs", async (address) => {
    expect(await (await fetch(address.replace("state=", "state=x"))).text()).toContain(
      "not the whole address",
    );
    expect(await (await fetch(address)).text()).toBe("Tenon is logged in to docs.");
  });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/code_challenge_method=S256.*\nLogged in to docs\n.*docs\.find/s);
  await broker.stop();
  const [token] = server.state.seen;
  const files = readdirSync(broker.home.root, { recursive: true }).map((path) =>
    join(broker.home.root, path),
  );
  expect(files.filter((path) => statSync(path).isFile() && readFileSync(path).includes(token))).toEqual([]);
  await broker.start();
  expect(await read()).toBe(TEXT);
  expect(server.state.grants).toEqual(["authorization_code"]);
});

test("a token that the server quotes is masked", async () => {
  server.state.isQuoting = true;
  await expect(read()).rejects.toThrow("HTTP 500: No luck with [secret]");
  server.state.isQuoting = false;
});

test("a rejected token is refreshed once, however many calls notice", async () => {
  server.rejectTokens();
  expect(await Promise.all(Array.from({ length: 20 }, read))).toEqual(Array(20).fill(TEXT));
  expect(refreshes()).toBe(1);
});

test("an authorization server that is away costs calls, and not the login", async () => {
  server.state.isDown = true;
  server.rejectTokens();
  expect(await failureOf(read())).toMatchObject({
    code: Code.Unavailable,
    message: expect.stringContaining("could not be renewed"),
  });
  server.state.isDown = false;
  expect(await read()).toBe(TEXT);
});

test("a token is refreshed when it is due, with no refusal by the server", async () => {
  server.state.lifeSeconds = 20;
  server.rejectTokens();
  await read();
  server.state.lifeSeconds = 3600;
  const [before, { refusals }] = [refreshes(), server.state];
  await expect.poll(() => read().then(refreshes), { interval: 500 }).toBe(before + 1);
  expect(server.state.refusals).toBe(refusals);
});

test("a lapsed login is named by calls and by status, and a pasted address mends it", async () => {
  await server.revokeLogin();
  server.rejectTokens();
  expect(await failureOf(read())).toMatchObject({
    code: Code.FailedPrecondition,
    message: `The login to docs has lapsed. ${ADVICE}`,
  });
  const health = async () => (await broker.admin.getStatus({})).plugins[0].health.message;
  await expect.poll(health).toContain(ADVICE);
  const { code, stderr } = await logIn(broker, "docs", (address, stdin) => stdin.write(` ${address}\r\n`));
  expect(code, stderr).toBe(0);
  expect(await read()).toBe(TEXT);
});

test("a client's own credentials need no person, and get each next token", async () => {
  const args = ["plugin", "login", "docs", "--client-credentials", "--client-id", ROBOT.client_id];
  const wrong = await broker.cli(args, { stdin: "wrong" });
  expect(wrong.stderr).toContain("The login to docs failed: client authentication failed");
  expect(await read()).toBe(TEXT);
  server.state.grants = [];
  const { code, stderr } = await broker.cli(args, { stdin: `${ROBOT.client_secret}\n` });
  expect(code, stderr).toBe(0);
  server.rejectTokens();
  expect(await read()).toBe(TEXT);
  expect(server.state.grants).toEqual(["client_credentials", "client_credentials"]);
});

test("a login goes to no other URL, and none is begun beside a header of one's own", async () => {
  broker.write({ "plugins/docs/plugin.yaml": JSON.stringify({ mcp: { url: `${server.url}?other` } }) });
  const reload = async () => {
    for await (const _ of broker.admin.reloadPlugin({ name: "docs" }));
  };
  await expect(reload()).rejects.toThrow(ADVICE);
  broker.write({
    "plugins/docs/plugin.yaml": JSON.stringify({ mcp: { url: server.url, headers: { Authorization: "x" } } }),
  });
  await expect(broker.stub(MountService).beginLogin({ name: "docs" })).rejects.toThrow("header of its own");
});
