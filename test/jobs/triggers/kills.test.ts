/** @module-tag endurance */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { TriggerService } from "#gen/triggers";
import { ApiBroker } from "../../api/http/support.js";
import { note } from "../../support/memory.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { add, runsOf, signedByGitHub } from "./support.js";

const SECRET = "a-secret-that-must-be-nowhere";
const KILLS = 3;

const files = {
  "plugins/vault_plugin.js": `
import { definePlugin } from "tenon-sdk";
export default definePlugin({
  name: "vault",
  version: "1.0.0",
  tools: {
    open: {
      idempotent: true,
      run({ key }) {
        console.log("got " + key);
        return { key, length: key.length };
      },
    },
  },
});`,
};

test("each firing has exactly one run through kills, and a kept secret is nowhere in the home or its backup", async () => {
  const config = { limits: { start_timeout: "100s" } };
  const broker = new ApiBroker({ ownProcess: true, files, config });
  // On PostgreSQL a second broker, which is never killed, competes for every firing.
  const rival = ON_POSTGRES
    ? new ApiBroker({ files, config, env: { TENON_DATABASE: broker.database } })
    : undefined;
  onTestFinished(async () => {
    await rival?.close();
    await broker.close();
  });
  await broker.start();
  await rival?.start();
  await broker.admin.setPluginSecret({ name: "workflow.all", key: "KEY", value: SECRET, keep: true });
  const on = [
    { schedule: "* * * * * *", overlap: true, input: { firing: "time {{ event.time }}" } },
    { event: "memory.written", input: { firing: "event {{ event.id }}" } },
    { webhook: { secret: "KEY" }, input: { firing: "hook {{ event.body.n }}" } },
  ];
  // biome-ignore lint/suspicious/noTemplateCurlyInString: a workflow's placeholder
  await add(broker, "all", on, [{ id: "open", tool: "vault.open", input: { key: "${secret:KEY}" } }]);

  const deliver = (n: number) =>
    broker.send("/hooks/all", `{"n":${n}}`, { headers: signedByGitHub(SECRET, `{"n":${n}}`) });
  const unfinishedRetries = async () =>
    (await runsOf(broker, "all")).filter(({ attempts, endedAt }) => attempts > 1 && !endedAt);
  const answered = new Map();
  let sent = 0;
  for (let kill = 0; kill < KILLS; kill++) {
    // A run that is under way at three crashes in a row is given up, as crashes.test.ts shows.
    if (kill === KILLS - 1) await expect.poll(unfinishedRetries).toEqual([]);
    const goal = answered.size + 8;
    const untilItFails = async (act) => {
      for (;;) await act();
    };
    const senders = Promise.allSettled([
      untilItFails(() => broker.memory.writeMemories({ records: [note("seen")] })),
      untilItFails(async () => {
        const n = sent++;
        answered.set(n, (await deliver(n)).json().run_id);
        if (answered.size === goal) broker.daemon.kill("SIGKILL");
      }),
    ]);
    await senders;
    await broker.stop("SIGKILL");
    await broker.start();
  }
  // A sender that is in doubt sends again, and so do all here.
  for (let n = 0; n < sent; n++) {
    const { run_id } = (await deliver(n)).json();
    expect(run_id).toBe(answered.get(n) ?? run_id);
  }

  const { memories } = await broker.memory.listMemories({ pageSize: 1000 });
  const expected = [
    ...memories.map(({ id }) => `event ${id}`),
    ...Array.from({ length: sent }, (_, n) => `hook ${n}`),
  ].sort();
  const firings = async () => (await runsOf(broker, "all")).map(({ input }) => input.firing).sort();
  await expect
    .poll(async () => (await firings()).filter((firing) => !firing.startsWith("time")))
    .toEqual(expected);
  await expect
    .poll(async () => (await firings()).filter((firing) => firing.startsWith("time")).length)
    .toBeGreaterThan(1);
  await broker.stub(TriggerService).pauseTriggers({ name: "all" });
  const fired = await firings();
  expect(fired).toEqual([...new Set(fired)]);
  const outcomes = async () =>
    new Set((await runsOf(broker, "all")).map(({ outputJson, failure }) => outputJson || failure?.message));
  await expect.poll(outcomes).toEqual(new Set([`{"key":"[secret]","length":${SECRET.length}}`]));

  expect((await broker.cli(["backup", "home.tgz"])).code).toBe(0);
  const backup = gunzipSync(readFileSync(join(broker.dir, "home.tgz")));
  expect(backup.includes("vault_plugin.js")).toBe(true);
  expect(backup.includes(SECRET)).toBe(false);
  await broker.stop("SIGKILL");
  const inHome = readdirSync(broker.home.root, { recursive: true, withFileTypes: true }).filter((item) =>
    item.isFile(),
  );
  expect(
    inHome.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(SECRET)),
  ).toEqual([]);
});
