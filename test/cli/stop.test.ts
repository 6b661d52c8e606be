import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { startBroker, TENON } from "../support/broker.js";

test("the daemon stops although a connected client has stalled", async () => {
  const broker = await startBroker({ ownProcess: true });
  await broker.tools.listTools({});
  // This process is the client, and spawnSync keeps it from answering.
  const stop = spawnSync(process.execPath, [TENON, "stop"], { env: broker.env, timeout: 30_000 });
  expect(stop.status).toBe(0);
});
