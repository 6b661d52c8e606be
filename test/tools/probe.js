// Preloaded into a daemon. SIGUSR2 makes it log what it holds after a full collection.
import { readdirSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

process.on("SIGUSR2", () => {
  // Buffers are freed in the background, and the second collection waits for that.
  collect();
  collect();
  const count = (kind) => process.getActiveResourcesInfo().filter((name) => name === kind).length;
  const record = {
    msg: "probe",
    heapBytes: process.memoryUsage().heapUsed,
    bufferBytes: process.memoryUsage().arrayBuffers,
    descriptors: readdirSync("/dev/fd").length,
    children: count("ProcessWrap"),
    timers: count("Timeout"),
  };
  process.stderr.write(`${JSON.stringify(record)}\n`);
});
