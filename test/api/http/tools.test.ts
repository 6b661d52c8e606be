import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { toJson } from "@bufbuild/protobuf";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { AuditService } from "#gen/audit";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { FailureSchema } from "#gen/tools";
import { toFailure } from "#sdk/errors";
import { stringifyExact } from "../../../broker/base/json/exact.js";
import { prepareBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { runs } from "../faults/arbitraries.js";
import { toolSchema } from "../typed/schemas.js";
import { schemaPlugin } from "../typed/support.js";
import { ApiBroker } from "./support.js";

const SCRIPT = `
  plugin.tools.context = (_, { context }) => context;
  plugin.tools.fail = ({ code }) => { throw { code, message: "It failed" }; };
  plugin.tools.strict = () => ({});
  plugin.definitions.strict = {
    description: "Takes a count.",
    inputSchemaJson: '{"properties": {"n": {"type": "integer", "maximum": 9007199254740993}}, "required": ["n"]}',
  };
`;
const random = fc.sample(toolSchema, runs(20));
const broker = new ApiBroker({
  files: {
    ...rawPlugin("raw", SCRIPT),
    ...schemaPlugin(
      "random",
      Object.fromEntries(random.map(({ schema }, n) => [`t${n}`, { input: schema, output: schema }])),
    ),
  },
  config: {
    limits: { max_payload_bytes: 100_000, max_open_requests: 4 },
    rate_limits: { "client:hasty": { per_second: 0.1, burst: 1 } },
    mcp: { allowed_origins: ["https://app.example"] },
  },
});
let token: string;

beforeAll(async () => {
  await broker.start();
  token = await broker.token("tester");
});
afterAll(() => broker.close());

const call = (tool, body, options = {}) => broker.send(`/tools/${tool}`, body, { token, ...options });
const countOf = (event) => journal(broker, "raw").filter((each) => each === event).length;

test("tenon status gives the URL", async () => {
  expect(JSON.parse((await broker.cli(["status", "--json"])).stdout).http_url).toMatch(
    /^http:\/\/127\.0\.0\.1:\d+$/,
  );
});

test("an address that is not loopback needs TLS", async () => {
  const { code, stderr } = await prepareBroker().cli(["serve", "--http-listen", "0.0.0.0:0"]);
  expect(code).not.toBe(0);
  expect(stderr).toContain("tokens would cross the network in the clear");
});

describe("POST /tools/ID", () => {
  test("keeps every digit", async () => {
    const json = '{"big":9007199254740993,"exact":1.10,"text":"é😀"}';
    expect(await call("raw.echo", json)).toMatchObject({
      status: 200,
      text: json,
      headers: { "content-type": "application/json" },
    });
  });

  test.each([
    ["a BOM and CRLF", '\ufeff{\r\n"a": 1\r\n}\r\n', { a: 1 }],
    ["nothing", "", {}],
  ])("takes a body with %s", async (_, body, input) => {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    expect((await call("raw.echo", body, { headers })).json()).toEqual(input);
  });

  test.each([
    ["raw.strict", '{"n": "one"}', 400],
    ["raw.strict", "n=1", 400],
    ["raw.ech", "{}", 404],
    ["raw.fail", '{"code": 6}', 409],
    ["raw.fail", '{"code": 14}', 503],
    ["raw.fail", '{"code": 2}', 500],
    ["raw.echo", `${'{"a":'.repeat(200)}1${"}".repeat(200)}`, 413],
  ])("fails as CallTool does, in case %#", async (tool, inputJson, status) => {
    const failure = toFailure(await failureOf(broker.tools.callTool({ tool, inputJson })));
    const answer = await call(tool, inputJson);
    expect(answer.json()).toEqual(
      toJson(FailureSchema, failure, { useProtoFieldName: true, alwaysEmitImplicit: true }),
    );
    expect(answer.status).toBe(status);
  });

  test.each([
    ["too large", "raw.echo", "x".repeat(100_001), {}, 413, "limits.max_payload_bytes"],
    ["UTF-16", "raw.echo", Buffer.from("\ufeff{}", "utf16le"), {}, 400, "not UTF-8"],
    [
      "compressed",
      "raw.echo",
      gzipSync("{}"),
      { headers: { "content-encoding": "gzip" } },
      400,
      "Content-Encoding",
    ],
    ["in the query", "raw.echo?a=1", "", {}, 400, "takes no query"],
    ["a GET", "raw.echo", undefined, { method: "GET" }, 405, "must be POST"],
    ["for another name", "raw.echo", "", { headers: { "tenon-as": "other" } }, 403, "Only the operator"],
  ])("refuses a request that is %s", async (_, path, body, options, status, cause) => {
    const answer = await call(path, body, options);
    expect({ status: answer.status, ...answer.json() }).toMatchObject({
      status,
      message: expect.stringContaining(cause),
    });
  });

  test("takes its stack, timeout and thinking mode from headers", async () => {
    await broker.stub(StackService).createStack({ id: "other" });
    const headers = { "tenon-stack": "other", "tenon-thinking-mode": "slowly" };
    expect((await call("raw.context", "", { headers })).json()).toMatchObject({
      caller: "client:tester",
      stackId: "other",
      thinkingMode: "slowly",
    });
    expect((await call("raw.wait", "", { headers: { "tenon-timeout-ms": "20" } })).status).toBe(504);
  });

  test("says when to try again past a rate", async () => {
    const options = { token: await broker.token("hasty") };
    await call("raw.echo", "", options);
    const { status, headers } = await call("raw.echo", "", options);
    expect(status).toBe(429);
    expect(Number(headers["retry-after"])).toBeGreaterThan(0);
  });

  test("counts open requests, and cancels those whose client leaves, pipelined or not", async () => {
    const options = { token: await broker.token("leaving") };
    const [waits, cancels] = [countOf("wait"), countOf("cancel")];
    const requests = [1, 2, 3].map(() => broker.open("/tools/raw.wait", options).end());
    const socket = connect(new URL(broker.url).port, "127.0.0.1");
    const head = `POST /tools/raw.wait HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${options.token}\r\n\r\n`;
    socket.write(head.repeat(5));
    await expect.poll(() => countOf("wait")).toBe(waits + 4);
    expect((await call("raw.echo", "", options)).json()).toMatchObject({ reason: "TOO_MANY_REQUESTS" });
    for (const each of [...requests, socket]) each.destroy();
    await expect.poll(() => countOf("cancel")).toBe(cancels + 4);
    const again = await Promise.all([1, 2, 3, 4].map(() => call("raw.echo", "", options)));
    expect(again.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  });

  test("ends with its token", async () => {
    const waits = countOf("wait");
    const answer = call("raw.wait", "", { token: await broker.token("brief") });
    await expect.poll(() => countOf("wait")).toBe(waits + 1);
    await broker.stub(TokenService).revokeTokens({ idOrName: "brief" });
    expect((await answer).json()).toMatchObject({ reason: "BAD_TOKEN", may_have_run: true });
  });
});

describe.each([
  ["/tools/raw.echo", "POST"],
  ["/openapi.json", "GET"],
  ["/tenon.v1.ToolService/ListTools", "POST"],
  ["/mcp", "POST"],
])("%s", (path, method) => {
  const send = (options, headers = {}) =>
    broker.send(path, method === "POST" ? "{}" : undefined, {
      method,
      ...options,
      headers: { "content-type": "application/json", ...headers },
    });

  test("needs a good token", async () => {
    for (const options of [{}, { token: "tenon_wrong" }]) expect((await send(options)).status).toBe(401);
  });

  test("refuses another Host or Origin", async () => {
    for (const headers of [{ host: "rebound.example" }, { origin: "https://evil.example" }]) {
      expect(await send({ token }, headers)).toMatchObject({
        status: 403,
        text: expect.stringContaining("mcp.allowed_"),
      });
    }
  });

  test("answers the preflight of an allowed page", async () => {
    const asking = { origin: "https://app.example", "access-control-request-headers": "authorization" };
    expect(await send({ method: "OPTIONS" }, asking)).toMatchObject({
      status: 204,
      headers: {
        "access-control-allow-origin": asking.origin,
        "access-control-allow-headers": "authorization",
      },
    });
  });
});

test("refusals are audited, with the peer", async () => {
  expect((await call("raw.echo", "", { token: "" })).headers["www-authenticate"]).toBe(
    'Bearer realm="tenon"',
  );
  await call("raw.echo", "", { headers: { host: "rebound.example" } });
  const { records } = await broker.stub(AuditService).listAuditRecords({});
  for (const [action, outcome] of [
    ["CallTool", "BAD_TOKEN"],
    ["Http", "HOST_OR_ORIGIN"],
  ])
    expect(records).toContainEqual(
      expect.objectContaining({ action, outcome, details: { peer: "127.0.0.1" } }),
    );
});

test("an unknown path is told what there is", async () => {
  const answer = await broker.send("/tool/raw.echo", "", { token });
  expect(answer).toMatchObject({ status: 404, text: expect.stringContaining("POST /tools/ID") });
});

test("/mcp serves an MCP client", async () => {
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", broker.url), { requestInit }));
  expect((await client.callTool({ name: "raw__echo", arguments: { a: 1 } })).structuredContent).toEqual({
    a: 1,
  });
});

describe("GET /openapi.json", () => {
  const describeFor = (value) => broker.send("/openapi.json", undefined, { method: "GET", token: value });

  test("is valid OpenAPI 3.1, whose schemas accept what the tools do", async () => {
    const { json } = await describeFor(token);
    const validator = new Validator();
    expect(await validator.validate(json())).toEqual({ valid: true });
    expect(validator.version).toBe("3.1");
    const ajv = new Ajv2020({ strict: false, validateFormats: false, ownProperties: true }).addSchema(
      json(),
      "api",
    );
    const accepts = (name, value) => ajv.validate(`api#/components/schemas/${name}`, value);
    for (const [index, { schema, value }] of random.entries()) {
      // Ajv passes over a property of that name.
      if (JSON.stringify(schema).includes("__proto__")) continue;
      for (const each of fc.sample(value, runs(3)))
        expect(accepts(`random.t${index}.input`, JSON.parse(stringifyExact(each))), ajv.errorsText()).toBe(
          true,
        );
    }
    expect(accepts("raw.strict.input", { n: "one" })).toBe(false);
    expect(accepts("Failure", (await call("raw.strict", "{}")).json())).toBe(true);
  });

  test("has only the caller's tools, with every digit of their schemas", async () => {
    const { json, text } = await describeFor(await broker.token("narrow", { tools: ["raw.strict"] }));
    expect(json().paths).toEqual({
      "/tools/raw.strict": { post: expect.objectContaining({ description: "Takes a count." }) },
    });
    expect(text).toContain('"maximum":9007199254740993');
    expect((await describeFor(await broker.token("none", { permissions: ["llm"] }))).status).toBe(403);
  });
});
