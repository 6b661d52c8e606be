import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { TokenService } from "#gen/tokens";
import { connect } from "#sdk";
import { ROOT, TENON, TestBroker } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { needs } from "../../support/toolchains.js";

const run = promisify(execFile);

/** Lists the daemon's tools under each of the environments that it is given. */
const PYTHON = `
import json, os, sys
from tenon_sdk import Client, TenonError
for env in json.loads(sys.argv[1]):
    os.environ.update(env)
    try:
        with Client() as client:
            client.list_tools()
        print("served")
    except TenonError as error:
        print(error.reason, " ".join(error.message.split()))
`;

describe("a daemon with mutual TLS", needs("openssl"), () => {
  let broker: TestBroker;
  let good: Record<string, string>;
  let cases: [Record<string, string>, RegExp][];
  const file = (name) => join(broker.home.root, name);

  beforeAll(async () => {
    broker = new TestBroker({
      args: ["--listen", "127.0.0.1:0"],
      files: rawPlugin("raw"),
      config: { tls: { cert: "server.crt", key: "server.key", client_ca: "ca.crt" } },
    });
    const signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
    const extras = {
      ca: "",
      other: "",
      server: `${signed} -addext subjectAltName=IP:127.0.0.1`,
      client: signed,
    };
    for (const [name, extra] of Object.entries(extras)) {
      const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} ${extra}
        -keyout ${name}.key -out ${name}.crt`;
      execFileSync("openssl", args.split(/\s+/), { cwd: broker.home.root, stdio: "pipe" });
    }
    await broker.start();
    const address = (await broker.admin.getStatus({})).listenAddress;
    good = {
      TENON_ADDRESS: address,
      TENON_TOKEN: (await broker.stub(TokenService).createToken({ name: "far" })).value,
      TENON_TLS_CA: file("ca.crt"),
      TENON_TLS_CERT: file("client.crt"),
      TENON_TLS_KEY: file("client.key"),
    };
    const turnedAway = /^ \S/;
    const changes: typeof cases = [
      [{}, /^served$/],
      [{ TENON_ADDRESS: broker.address }, /^served$/],
      [{ TENON_TOKEN: "" }, /^BAD_TOKEN/],
      [{ TENON_TLS_CA: file("other.crt") }, /^ .*certificate/i],
      [{ TENON_ADDRESS: address.replace("127.0.0.1", "localhost") }, /^ .*(localhost|hostname)/i],
      [{ TENON_TLS_CERT: "", TENON_TLS_KEY: "" }, turnedAway],
      [{ TENON_TLS_CERT: file("other.crt"), TENON_TLS_KEY: file("other.key") }, turnedAway],
      [{ TENON_TLS_KEY: "" }, /^INVALID_TLS .*go together/],
      [{ TENON_TLS_KEY: file("other.key") }, /^INVALID_TLS .*other\.key/],
      [{ TENON_TLS_CA: file("missing.crt") }, /^INVALID_TLS .*missing\.crt/],
      [{ TENON_TLS_CA: file("ca.key") }, /^INVALID_TLS .*ca\.key/],
      [{ TENON_ADDRESS: address.replace("tls://", "") }, /^INVALID_TLS .*would not be encrypted/],
      [{ TENON_ADDRESS: "tls://127.0.0.1" }, /^INVALID_ADDRESS/],
    ];
    cases = changes.map(([change, outcome]) => [{ ...good, ...change }, outcome]);
  });
  afterAll(() => broker.close());

  const expectOutcomes = (lines) =>
    expect(lines).toEqual(cases.map(([, outcome]) => expect.stringMatching(outcome)));

  test("is reached by the TypeScript SDK, or it says why not", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const lines = [];
    for (const [env] of cases) {
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      try {
        const client = connect();
        await client.listTools().finally(() => client.close());
        lines.push("served");
      } catch (error) {
        lines.push(`${error.reason} ${error.message}`);
      }
    }
    expectOutcomes(lines);
  });

  test("and by the Python SDK", { ...needs("python3"), timeout: 600_000 }, async () => {
    await run("make", ["--directory", ROOT, ".tools/python/installed.txt"]);
    const args = ["-c", PYTHON, JSON.stringify(cases.map(([env]) => env))];
    const env = { ...broker.env, PYTHONPATH: join(ROOT, "sdk-py/src") };
    const { stdout } = await run(join(ROOT, ".tools/python/bin/python"), args, { env });
    expectOutcomes(stdout.trimEnd().split("\n"));
  });

  test("and by the Go SDK", { ...needs("go"), timeout: 600_000 }, async () => {
    await run("go", ["build", "-o", file("remote"), "./testdata/remote"], { cwd: join(ROOT, "sdk-go") });
    const results = await Promise.all(cases.map(([env]) => run(file("remote"), [], { env })));
    expectOutcomes(results.map(({ stdout }) => stdout.trimEnd()));
  });

  test("and by the CLI, whose options win over the environment", async () => {
    const env = { ...good, TENON_TLS_CA: file("other.crt") };
    const plain = { TENON_ADDRESS: good.TENON_ADDRESS.replace("tls://", "") };
    const [served, distrusted, unencrypted] = await Promise.all([
      broker.cli(["call", "raw.echo", "--tls-ca", file("ca.crt")], { env }),
      broker.cli(["call", "raw.echo"], { env }),
      broker.cli(["call", "raw.echo"], { env: plain }),
    ]);
    expect(served).toMatchObject({ code: 0, stderr: "" });
    expect(distrusted.stderr).toMatch(/handshake .*certificate.*--tls-ca/s);
    expect(unencrypted.stderr).toContain("the address is tls://HOST:PORT");
  });

  test("and by tenon mcp", async () => {
    const child = spawn(process.execPath, [TENON, "mcp"], { env: { ...broker.env, ...good } });
    onTestFinished(() => void child.kill());
    const lines = createInterface(child.stdout);
    const ask = async (id, method, params) => {
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
      for (;;) {
        const message = JSON.parse((await once(lines, "line"))[0]);
        if (message.id === id) return message.result;
      }
    };
    const clientInfo = { name: "test", version: "1" };
    await ask(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    const result = await ask(2, "tools/call", { name: "raw__echo", arguments: { a: 1 } });
    expect(result.structuredContent).toEqual({ a: 1 });
  });
});
