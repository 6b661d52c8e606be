import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { definePlugin, tool } from "tenon-sdk";

/** The line is written first and outlives every process, so the file has one for each call that began. */
async function run({ file, key, step, ms }) {
  appendFileSync(file, `${key} ${step}\n`);
  await sleep(ms);
  return { key };
}

export default definePlugin({
  name: "steps",
  version: "1.0.0",
  tools: { once: tool({ run }), repeatable: tool({ idempotent: true, run }) },
});
