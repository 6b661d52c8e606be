import { once } from "node:events";
import { connect } from "node:http2";
import { connect as connectSocket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../support/broker.js";

test("a connection's limit on open streams rises a step at a time, until all of them are in", async () => {
  const { address } = await startBroker();
  const createConnection = () => connectSocket(address.replace("unix://", ""));
  const session = connect("http://localhost", { createConnection });
  onTestFinished(() => session.destroy());
  const limits = [];
  session.on("remoteSettings", ({ maxConcurrentStreams }) => limits.push(maxConcurrentStreams));
  const headers = {
    ":method": "POST",
    ":path": "/grpc.health.v1.Health/Watch",
    "content-type": "application/grpc",
  };
  const emptyMessage = Buffer.alloc(5);
  const watches = Array.from({ length: 1100 }, () => session.request(headers).end(emptyMessage));
  await Promise.all(watches.map((watch) => once(watch, "data")));
  expect(limits).toEqual([256, 512, 768, 1024, 1280]);
});
