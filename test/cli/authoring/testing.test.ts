import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { startPlugin } from "#sdk/testing";
import { prepareBroker, TENON } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

afterEach(() => vi.unstubAllEnvs());

function prepare(script) {
  const broker = prepareBroker({ files: rawPlugin("trial", script) });
  const scratch = join(broker.dir, "tmp");
  mkdirSync(scratch);
  vi.stubEnv("TMPDIR", scratch);
  vi.stubEnv("TENON_BIN", TENON);
  return { path: join(broker.home.pluginsDir, "trial"), scratch };
}

test("a plugin has its config and secrets when it is first activated, and stop leaves nothing", async () => {
  const { path } = prepare(`plugin.on.activate = ({ context }) => {
    console.log("activated with", context.configJson, context.secrets.KEY.length);
    return plugin.registered();
  }`);
  vi.stubEnv("TENON_TOKEN", "another daemon's");
  const { client, home, logs, stop } = await startPlugin(path, {
    config: { n: 3 },
    secrets: { KEY: "sesame" },
  });
  onTestFinished(stop);
  const { pid } = await client.call("trial.info");
  await expect.poll(async () => (await logs()).join("\n")).toContain('activated with {"n":3} 6');
  await stop();
  expect(existsSync(home)).toBe(false);
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("a plugin that does not start throws with the cause, and leaves nothing", async () => {
  const { path, scratch } = prepare(`throw new Error("no such ledger")`);
  await expect(startPlugin(path)).rejects.toThrow("no such ledger");
  expect(readdirSync(scratch)).toEqual([]);
});

test("a missing tenon is explained", async () => {
  const { path, scratch } = prepare("");
  vi.stubEnv("TENON_BIN", join(scratch, "tenon"));
  await expect(startPlugin(path)).rejects.toThrow("its path in TENON_BIN");
  expect(readdirSync(scratch)).toEqual([]);
});
