import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { TokenService } from "#gen/tokens";
import { connect } from "#sdk";
import { WIDE_WINDOW_BYTES } from "#sdk/wire/method";
import { TestBroker } from "../../support/broker.js";
import { delayedPort } from "../../support/delay.js";
import { failureOf, lab } from "../../support/lab.js";

const broker = new TestBroker({
  ownProcess: true,
  args: ["--listen", "127.0.0.1:0"],
  files: lab("lab", "plugin.hello.maxReceiveBytes = 2 ** 30;"),
});
let address: string;
let token: string;
beforeAll(async () => {
  await broker.start();
  address = (await broker.admin.getStatus({})).listenAddress;
  token = (await broker.stub(TokenService).createToken({ name: "far" })).value;
});
afterAll(() => broker.close());

/** A bare connection, on which a request can stop after the length of its message. */
function bareConnection() {
  const session = connectHttp2(`http://${address}`).on("error", () => {});
  onTestFinished(() => session.destroy());
  const begin = (bytes: number, bearer = token) => {
    const headers = { "content-type": "application/grpc", te: "trailers", authorization: `Bearer ${bearer}` };
    const stream = session.request({
      ":method": "POST",
      ":path": "/tenon.v1.ToolService/CallTool",
      ...headers,
    });
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(bytes, 1);
    stream.on("error", () => {}).write(prefix);
    return stream;
  };
  const window = () => session.remoteSettings?.initialWindowSize;
  return { session, begin, window };
}

test("a large message widens its connection's window, and many streams narrow it again", async () => {
  const { begin, window } = bareConnection();
  begin(30_000_000);
  await expect.poll(window).toBe(WIDE_WINDOW_BYTES);
  for (let streams = 1; streams <= 8; streams++) begin(10);
  await expect.poll(window).toBe(65_535);
});

test("a caller with no good token gets no wider window", async () => {
  const { session, begin, window } = bareConnection();
  const [headers] = await once(begin(3_000_000, "wrong"), "response");
  await new Promise((answered) => session.ping(answered));
  expect([headers["grpc-status"], window()]).toEqual(["16", 65_535]);
});

test("large inputs and outputs crossing on a slow link do not block each other", async () => {
  const link = await delayedPort(Number(address.split(":")[1]), 2);
  const client = connect({ address: `127.0.0.1:${link.port}`, token });
  onTestFinished(() => {
    client.close();
    link.close();
  });
  const caller = async (length: number) => {
    for (let call = 0; call < 2; call++)
      expect((await client.call("lab.echo", { text: "x".repeat(length) })).text).toHaveLength(length);
  };
  await Promise.all([3_000_000, 2_000_000, 900_000, 900_000, 300_000, 300_000, 10].map(caller));
});

test("a large call that fails leaves the next one a connection", async () => {
  const client = connect({ address, token });
  onTestFinished(() => client.close());
  const input = { text: "x".repeat(1_500_000) };
  expect((await failureOf(client.call("lab.missing", input))).reason).toBe("TOOL_NOT_FOUND");
  expect((await client.call("lab.echo", input)).text).toHaveLength(1_500_000);
});
