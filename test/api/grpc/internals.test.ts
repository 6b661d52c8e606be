// The daemon uses these private members of grpc-js. If a new version fails here, see broker/api/grpc/raw-call.ts.
import { promisify } from "node:util";
import { Client, credentials, Server, ServerCredentials, ServerInterceptingCall } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { limitRequests, rawCallOf } from "../../../broker/api/grpc/raw-call.js";

const same = (bytes) => bytes;

async function echoServer(intercept) {
  const wrap = (_, call) => new ServerInterceptingCall(call);
  const look = (_, call) => {
    intercept(call);
    return call;
  };
  const server = new Server({ interceptors: [wrap, look] });
  server.register("/t.T/Echo", ({ request }, answer) => answer(null, request), same, same, "unary");
  const port = await promisify(server.bindAsync.bind(server))(
    "127.0.0.1:0",
    ServerCredentials.createInsecure(),
  );
  const client = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
  });
  onTestFinished(() => {
    client.close();
    server.forceShutdown();
  });
  const call = (bytes, path = "/t.T/Echo") =>
    promisify(client.makeUnaryRequest.bind(client))(path, same, same, bytes);
  return { server, call };
}

test("a wrapped call leads to its HTTP/2 stream, and each frame passes through handleDataFrame", async () => {
  const seen = { frames: [], settings: undefined };
  const { call } = await echoServer((wrapped) => {
    const raw = rawCallOf(wrapped);
    const { handleDataFrame } = raw;
    seen.settings = raw.stream.session.localSettings;
    raw.handleDataFrame = (frame) => seen.frames.push(frame) && handleDataFrame.call(raw, frame);
  });
  expect(await call(Buffer.of(7))).toEqual(Buffer.of(7));
  expect(Buffer.concat(seen.frames)).toEqual(Buffer.of(0, 0, 0, 0, 1, 7));
  expect(seen.settings.initialWindowSize).toBe(65_535);
});

test("one call can have a limit of its own", async () => {
  const { call } = await echoServer((wrapped) => {
    expect(rawCallOf(wrapped).maxReceiveMessageSize).toBe(4 * 1024 * 1024);
    limitRequests(wrapped, 10);
  });
  expect(await call(Buffer.alloc(10))).toHaveLength(10);
  await expect(call(Buffer.alloc(11))).rejects.toThrow("larger than max (11 vs 10)");
});

test("a server finds each handler by the `get` of its map", async () => {
  const { server, call } = await echoServer(() => {});
  const echo = server.handlers.get("/t.T/Echo");
  server.handlers.get = () => echo;
  expect(await call(Buffer.of(7), "/t.T/Other")).toEqual(Buffer.of(7));
});
