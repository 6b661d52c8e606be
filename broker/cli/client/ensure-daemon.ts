import { setTimeout as sleep } from "node:timers/promises";
import { Client, credentials } from "@grpc/grpc-js";
import { service as health } from "grpc-health-check";
import { TenonError } from "#sdk/errors";
import { Config } from "../../base/config/config.js";
import { type Home, operatorAddress } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { valueAt } from "../../base/json/values.js";
import { within } from "../../base/waiting.js";
import { startDaemon } from "./daemon-process.js";

/** A plugin that installs its libraries may take minutes, and the others can be used meanwhile. */
const MAX_WAIT_MS = 20_000;
const POLL_MS = 50;
const LARGEST_PAYLOAD_BYTES = 256 * 1024 * 1024;

/** Starts the home's daemon unless one runs, and waits until its plugins have started. */
export async function ensureDaemon(home: Home): Promise<void> {
  const deadline = Date.now() + MAX_WAIT_MS;
  // The pid file is read on every round, because the daemon that it names may be stopping.
  while (Date.now() < deadline) {
    if (!runningDaemon(home)) await within(deadline - Date.now(), startUnlessRunning(home));
    if (await isServing(home, deadline)) return;
    await sleep(POLL_MS);
  }
}

/** The limit of the home's daemon, or the largest that any daemon can have where that is not known. */
export function maxPayloadBytesOf(home: Home | undefined): number {
  try {
    return home ? Config.load(home).limits.maxPayloadBytes : LARGEST_PAYLOAD_BYTES;
  } catch {
    return LARGEST_PAYLOAD_BYTES;
  }
}

async function startUnlessRunning(home: Home): Promise<void> {
  try {
    await startDaemon(home, {});
  } catch (error) {
    if (TenonError.from(error).reason !== "DAEMON_RUNNING") throw error;
  }
}

async function isServing(home: Home, deadline: number): Promise<boolean> {
  if (!health.Check) throw new Error("The health service has no Check");
  const { path, requestSerialize, responseDeserialize } = health.Check;
  const client = new Client(operatorAddress(home), credentials.createInsecure(), {
    "grpc.default_authority": "localhost",
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,
  });
  const serving = await new Promise<boolean>((resolve) =>
    client.makeUnaryRequest(path, requestSerialize, responseDeserialize, {}, { deadline }, (_, response) =>
      resolve(valueAt(response, ["status"]) === "SERVING"),
    ),
  );
  client.close();
  return serving;
}
