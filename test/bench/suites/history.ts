// What rules and the history cost a small call, and how long a query of the history takes.
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { CallLogService } from "#gen/calls";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { median, printTable, printTargets, whole } from "../harness.js";
import { compare, nodeDriver } from "../peers/pairs.js";

/** A third each miss by their tools, by a condition on the tool, and by a condition on the input. */
const rules = Array.from({ length: 100 }, (_, n) => ({
  ...[{ tools: `crm${n}.*` }, { if: `tool.id == 'other.t${n}'` }, { if: `input.text == 'forbidden ${n}'` }][
    n % 3
  ],
  // biome-ignore lint/suspicious/noThenProperty: a rule's key in config.yaml
  then: "deny",
}));

async function driverOf(config: object) {
  const tenon = scratchTenon(config);
  await tenon("start", "--plugins", "test/bench/plugins");
  const env = {
    TENON_ADDRESS: (await tenon("address")).trim(),
    TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
  };
  return nodeDriver("sdk", "echo.echo", env);
}

const pair = {
  "history and 100 rules": await driverOf({ rules }),
  neither: await driverOf({ history: { enabled: false } }),
};
const { calls } = await compare(pair);
await Promise.all(Object.values(pair).map((driver) => driver.stop()));

const daemon = await startDaemon(scratchTenon());
const input = { id: 1, text: "", tags: [] };
await daemon.client.call("no.such", {}).catch(() => {});
const early = timestampFromMs(Date.now() + 1000);
const queries = {
  "the last 50": {},
  "of one tool and caller": { tool: "echo.echo", caller: "operator" },
  "the only refusal": { outcome: "refused" },
  "a pattern that fits none": { tool: "*.delete_*" },
  "before an early time": { until: early },
};
const rows = [["Median ms of a query", ...Object.keys(queries)]];
let made = 0;
for (const size of [100_000, 1_000_000]) {
  const caller = async (): Promise<void> => {
    for (; made < size; made++) await daemon.client.call("echo.echo", input);
  };
  await Promise.all(Array.from({ length: 64 }, caller));
  const row = [`${whole(size)} calls`];
  for (const query of Object.values(queries)) {
    const times = [];
    for (let round = 0; round < 9; round++) {
      const start = performance.now();
      for await (const _ of daemon.channel.stub(CallLogService).readCallLog(query));
      times.push(performance.now() - start);
    }
    row.push(median(times).toFixed(1));
  }
  rows.push(row);
}
await daemon.stop();
console.log();
printTable(rows);
printTargets([{ name: "SDK calls/s: history and 100 rules / neither", ratio: calls, atLeast: 0.9 }]);
