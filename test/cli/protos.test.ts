import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeProtos } from "../../broker/cli/local/protos.js";
import { prepareBroker, ROOT, startBroker } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";

const contentsOf = (root) =>
  readdirSync(join(root, "tenon/v1")).map((name) => [
    name,
    readFileSync(join(root, "tenon/v1", name), "utf8"),
  ]);

test("the protos are written with no daemon, and one that differs is overwritten only by force", async () => {
  const broker = prepareBroker();
  const dir = join(broker.dir, "out");
  const { code, stdout } = await broker.cli(["protos", "out"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("out/tenon/v1/plugin.proto\n")]);
  expect(contentsOf(dir)).toEqual(contentsOf(join(ROOT, "proto")));
  expect(await writeProtos(dir, { force: false })).toHaveLength(contentsOf(dir).length);

  rmSync(join(dir, "tenon/v1/admin.proto"));
  writeFileSync(join(dir, "tenon/v1/tools.proto"), "edited");
  await expect(writeProtos(dir, { force: false })).rejects.toThrow(/tools\.proto.*--force/);
  expect(existsSync(join(dir, "tenon/v1/admin.proto"))).toBe(false);
  await writeProtos(dir, { force: true });
  expect(contentsOf(dir)).toEqual(contentsOf(join(ROOT, "proto")));
});

test("a plugin's command keeps its short form over a later built-in one, which --builtin reaches", async () => {
  const script = `
    plugin.registration.commands = [{ name: "protos" }, { name: "own" }];
    plugin.on.runCommand = ({ args }, id) => {
      plugin.send(id, { case: "commandOutput", value: { stdout: Buffer.from(args.join(" ")) } });
      return { case: "exitCode", value: 7 };
    };`;
  const broker = await startBroker({ files: rawPlugin("older", script) });
  const elsewhere = { env: { TENON_HOME: join(broker.dir, "other") } };
  const [short, addressed, builtin, notBuiltin] = await Promise.all([
    broker.cli(["protos", "--help", "--builtin"]),
    broker.cli(["--address", broker.address, "protos", "a"], elsewhere),
    broker.cli(["--builtin", "protos", "b"]),
    broker.cli(["--builtin", "own"]),
  ]);
  expect(short).toEqual({ code: 7, stdout: "--help --builtin", stderr: "" });
  expect(addressed).toEqual({ code: 7, stdout: "a", stderr: "" });
  expect([builtin.code, existsSync(join(broker.dir, "b/tenon/v1/plugin.proto"))]).toEqual([0, true]);
  expect([notBuiltin.code, notBuiltin.stderr]).toEqual([
    2,
    expect.stringContaining('no built-in command "own"'),
  ]);

  await broker.admin.unloadPlugin({ name: "older" });
  expect((await broker.cli(["protos", "c"])).stdout).toContain("c/tenon/v1/plugin.proto");
});
