import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { prepareBroker } from "../../../support/broker.js";
import { needs } from "../../../support/toolchains.js";
import { HttpBroker, INITIALIZE } from "./support.js";

describe("with --mcp-anonymous", () => {
  const broker = new HttpBroker({
    args: ["--mcp-anonymous"],
    config: { limits: { mcp_session_timeout: "1s" }, mcp: { allowed_hosts: ["tools.example"] } },
  });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  test("a caller with no token is client:mcp, and one with a token is itself", async () => {
    for (const [auth, caller] of [
      [{}, "client:mcp"],
      [await broker.bearer("named"), "client:named"],
    ]) {
      const { result } = await (await broker.connect("2026", auth)).answer("tools/call", {
        name: "probe.whoami",
      });
      expect(result.structuredContent).toEqual({ caller });
    }
  });

  test.each([
    { authorization: "Bearer wrong" },
    { host: "tools.example" },
    { "x-forwarded-for": "192.0.2.1" },
  ])("%j is not let in", async (headers) =>
    expect((await broker.send(INITIALIZE, headers)).status).toBe(401),
  );

  test("a session expires unless it has a stream open", async () => {
    const kept = await broker.connect("2025");
    await kept.listen();
    const left = await broker.connect("2025");
    // Asking would keep it alive.
    await sleep(1500);
    expect([(await kept.ask("ping")).status, (await left.ask("ping")).status]).toEqual([200, 404]);
  });

  test("a second daemon says that the port is taken", async () => {
    const { code, stderr } = await prepareBroker().cli(["start", "--mcp-listen", new URL(broker.url).host]);
    expect(stderr).toMatch(/MCP cannot be served on .*EADDRINUSE/);
    expect(code).not.toBe(0);
  });
});

test("mutual TLS wants the right certificate, and a token too", needs("openssl"), async () => {
  const broker = new HttpBroker({
    config: { tls: { cert: "server.crt", key: "server.key", client_ca: "client.crt" } },
  });
  onTestFinished(() => broker.close());
  const [server, client] = ["server", "client"].map((name) => {
    const options = `-x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
    const args = `req ${options} -keyout ${name}.key -out ${name}.crt`.split(" ");
    execFileSync("openssl", args, { cwd: broker.home.root, stdio: "pipe" });
    const read = (extension) => readFileSync(join(broker.home.root, `${name}.${extension}`));
    return { cert: read("crt"), key: read("key") };
  });
  await broker.start();
  const auth = await broker.bearer("remote");
  const ca = server.cert;
  expect((await broker.send(INITIALIZE, auth, { ca, ...client })).status).toBe(200);
  expect((await broker.send(INITIALIZE, {}, { ca, ...client })).status).toBe(401);
  await expect(broker.send(INITIALIZE, auth, { ca })).rejects.toThrow();
  await expect(broker.send(INITIALIZE, auth, { ca, ...server })).rejects.toThrow();
});
