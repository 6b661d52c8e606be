import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { AuditService } from "#gen/audit";
import { ConsoleService } from "#gen/console";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { Code } from "#sdk/errors";
import { startBroker } from "../../support/broker.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { ApiBroker } from "../http/support.js";
import { newLink, Session, send, signIn } from "./support.js";

const ALLOWED_ORIGIN = "https://app.example";
const broker = new ApiBroker({
  config: { mcp: { allowed_origins: [ALLOWED_ORIGIN], allowed_hosts: ["tenon.example"] } },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const idOf = async (session) => (await session.rpc()).json().consoleSessionId;

describe("a link", () => {
  test("signs in once, as the operator, with a cookie that no script or other site gets", async () => {
    const { origin, link } = await newLink(broker);
    expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    const answers = await Promise.all([signIn(origin, { link }), signIn(origin, { link })]);
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 401]);
    expect(answers.flatMap(({ headers }) => headers["set-cookie"] ?? [])).toEqual([
      expect.stringMatching(/; Path=\/console\/; Max-Age=43200; HttpOnly; SameSite=Strict$/),
    ]);
  });

  test("expires, and later so does its session", async () => {
    // It begins in the past. After a clock that ran ahead, this worker's time-ordered ids would stay ahead too.
    let behindMs = 12 * 3_600_000;
    const now = Date.now;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() - behindMs);
    onTestFinished(() => clock.mockRestore());
    const session = await Session.ofOperator(broker);
    const { origin, link } = await newLink(broker);
    behindMs -= 5 * 60_000;
    expect((await signIn(origin, { link })).status).toBe(401);
    expect(await session.status()).toBe(200);
    behindMs = 0;
    expect(await session.status()).toBe(401);
  });

  test("and its session work neither through a proxy nor on the HTTP listener", async () => {
    const { origin, link } = await newLink(broker);
    const proxied = { "x-forwarded-for": "192.0.2.1" };
    expect((await signIn(origin, { link }, proxied)).json().reason).toBe("OPERATOR_ONLY");
    expect((await signIn(broker.url, { link })).json().reason).toBe("OPERATOR_ONLY");
    const session = await Session.begin(origin, { link });
    expect(await session.status(undefined, {}, proxied)).toBe(401);
    expect(await session.at(broker.url).status()).toBe(401);
  });
});

describe("a session", () => {
  test("needs both of its own secrets, and a bearer token is no stand-in", async () => {
    const [one, other] = [await Session.ofOperator(broker), await Session.ofOperator(broker)];
    const { cookie, "tenon-session": secret } = one.headers;
    const bearer = { authorization: `Bearer ${await broker.token("bearer")}` };
    for (const headers of [{ cookie }, { "tenon-session": secret }, { ...other.headers, cookie }, bearer])
      expect(await new Session(one.origin, headers).status()).toBe(401);
    expect(await one.status("AdminService/GetStatus")).toBe(200);
  });

  test("is of no use to another site, another port or another host name", async () => {
    const session = await Session.ofOperator(broker);
    const client = await Session.begin(broker.url, { token: await broker.token("site") });
    const foreign = [
      { origin: ALLOWED_ORIGIN },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
      { "sec-fetch-site": "same-site" },
      { host: "rebound.example" },
    ];
    for (const each of [session, client]) {
      for (const headers of foreign) {
        const answer = await each.rpc(undefined, {}, headers);
        expect([answer.status, answer.json().reason]).toEqual([403, "HOST_OR_ORIGIN"]);
        expect(answer.headers).not.toHaveProperty("access-control-allow-origin");
      }
    }
  });

  test("never reaches the plugins' RPCs", async () => {
    const session = await Session.ofOperator(broker);
    for (const rpc of ["PluginProtocol/Attach", "MountService/GetAccessToken", "MountService/Elicit"])
      expect(await session.status(rpc)).toBe(404);
  });

  test("ends with its streams when it signs out, is ended, or loses its token", async () => {
    const endings = [
      ({ origin, headers }) => send(`${origin}/console/session`, { method: "DELETE", headers }),
      async (session) => broker.cli(["console", "end", await idOf(session)]),
      () => broker.stub(ConsoleService).endConsoleSessions({ which: { case: "all", value: true } }),
      () => broker.stub(TokenService).revokeTokens({ idOrName: "brief" }),
    ];
    for (const [index, end] of endings.entries()) {
      const session = await (index < 2
        ? Session.ofOperator(broker)
        : Session.begin(broker.url, { token: await broker.token("brief") }));
      const stream = session.stream(ToolService.method.watchTools);
      await stream.next();
      const ended = stream.next().catch((error) => error);
      await end(session);
      expect((await ended).code).toBe(Code.Unauthenticated);
      expect(await session.status()).toBe(401);
    }
  });

  test("has each of the operator's acts audited as the console's, and nothing that only looks", async () => {
    const session = await Session.ofOperator(broker);
    const id = await idOf(session);
    await session.rpc("TokenService/CreateToken", { name: "made" });
    await session.rpc("ToolService/CallTool", { tool: "no.such", inputJson: '{"a":"private"}' });
    await session.rpc("ToolService/ListTools");
    await send(`${session.origin}/console/session`, { method: "DELETE", headers: session.headers });
    const { records } = await broker.stub(AuditService).listAuditRecords({});
    const own = records.filter(({ details }) => details.session === id).reverse();
    expect(own.map(({ principal, action, details }) => [principal, action, details.via])).toEqual(
      ["SignIn", "CreateToken", "CallTool", "SignOut"].map((action) => ["operator", action, "console"]),
    );
    expect(own[2].details).toEqual({ tool: "no.such", via: "console", session: id });
  });
});

describe("a token", () => {
  test("gets what it may do and no more, on either listener", async () => {
    const token = await broker.token("desk", { permissions: ["approve"] });
    const { origin } = await newLink(broker);
    for (const [at, refusal] of [
      [origin, 403],
      [broker.url, 404],
    ]) {
      const session = await Session.begin(at, { token });
      const { principal, rpcs } = (await session.rpc()).json();
      expect(principal).toBe("client:desk");
      expect(new Set(rpcs.map((name) => name.split(/[./]/)[2]))).toEqual(
        new Set(["ApprovalService", "EventService", "IdentityService"]),
      );
      expect(await session.status("ApprovalService/ListApprovals")).toBe(200);
      expect(await session.status("ToolService/ListTools")).toBe(403);
      expect(await session.status("AdminService/GetStatus")).toBe(refusal);
    }
  });

  test("signs in behind a proxy, with a cookie for TLS alone", async () => {
    const headers = { host: "tenon.example", origin: "https://tenon.example", via: "1.1 proxy" };
    const answer = await signIn(broker.url, { token: await broker.token("far") }, headers);
    expect(answer.headers["set-cookie"][0]).toMatch(/; Secure$/);
  });

  test("that is wrong is refused, as is a body of another shape", async () => {
    expect((await signIn(broker.url, { token: "tenon_wrong" })).status).toBe(401);
    for (const body of [{}, [], { token: 1 }, { token: "a", link: "b" }, { token: "a".repeat(5000) }])
      expect((await signIn(broker.url, body)).status).toBe(400);
  });

  test.runIf(ON_POSTGRES)(
    "has a session on every broker of the database, until any of them ends it",
    async () => {
      const other = new ApiBroker({ env: { TENON_DATABASE: broker.database } });
      onTestFinished(() => other.close());
      await other.start();
      const session = await Session.begin(broker.url, { token: await broker.token("roaming") });
      const id = await idOf(session.at(other.url));
      const operator = await Session.ofOperator(broker);
      expect(await operator.at((await newLink(other)).origin).status()).toBe(401);
      await other.stub(ConsoleService).endConsoleSessions({ which: { case: "id", value: id } });
      await expect.poll(() => session.status()).toBe(401);
    },
  );
});

test("the page is served at each of its URLs under a strict policy, and its files are compressed", async () => {
  expect((await send(broker.url)).headers.location).toBe("/console/");
  const [page, again] = [await send(`${broker.url}/console/tools/a.b`), await send(`${broker.url}/console/`)];
  const policy = page.headers["content-security-policy"];
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/);
  expect(policy).not.toMatch(/unsafe|\*/);
  expect(again.headers["content-security-policy"]).not.toBe(policy);
  const script = broker.url + /src="([^"]+\.js)"/.exec(`${page.bytes}`)[1];
  const gzipped = await send(script, { headers: { "accept-encoding": "gzip" } });
  expect(gzipped.headers["cache-control"]).toContain("immutable");
  expect(gunzipSync(gzipped.bytes).equals((await send(script)).bytes)).toBe(true);
  for (const name of ["../../lent-sdk.js", "..%2f..%2flent-sdk.js", "none.js"])
    expect((await send(broker.url, { path: `/console/assets/${name}` })).status).toBe(404);
  expect((await broker.send("/tools/a.b", "{}")).status).toBe(401);
});

test("a session outlives a restart, unless another server has had the console's port", async () => {
  const own = await startBroker();
  const session = await Session.ofOperator(own);
  await own.stop();
  await own.start();
  expect(await session.status()).toBe(200);

  await own.stop();
  const squatter = createServer().listen(Number(new URL(session.origin).port), "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await once(squatter, "listening");
  await own.start();
  expect((await own.stub(ConsoleService).listConsoleSessions({})).sessions).toEqual([]);
  expect(await session.at((await newLink(own)).origin).status()).toBe(401);
});

test("tenon console prints a link, and opens it unless told not to", async () => {
  const [opener, opened] = [join(broker.dir, "browser"), join(broker.dir, "opened")];
  writeFileSync(opener, `#!/bin/sh\necho "$1" >> '${opened}'\n`, { mode: 0o755 });
  const env = { BROWSER: opener };
  const quiet = await broker.cli(["console", "--no-open"], { env });
  expect(quiet.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/console\/#link=[\w-]{43}\n$/);
  const { stdout } = await broker.cli(["console"], { env });
  await expect.poll(() => readFileSync(opened, "utf8")).toBe(stdout);
  const id = await idOf(await Session.ofOperator(broker));
  expect((await broker.cli(["console", "sessions"])).stdout).toMatch(new RegExp(`^${id} +operator`, "m"));
});
