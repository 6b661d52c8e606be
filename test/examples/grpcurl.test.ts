import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT, startBroker, TENON } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

/** The README's shell block whose commands all begin with grpcurl. */
function readmeCommands() {
  const readme = readFileSync(join(ROOT, "README.md"), "utf8");
  return [...readme.matchAll(/^```sh\n(.*?)\n```/gms)]
    .map(([, block]) => block.split(/(?<!\\)\n/))
    .find((commands) => commands.every((command) => command.startsWith("grpcurl ")));
}

test("the README's grpcurl commands work by reflection alone", needs("grpcurl"), async () => {
  const broker = await startBroker();
  const added = await broker.cli(["plugin", "add", join(ROOT, "plugins/examples/shelf")]);
  expect(added).toMatchObject({ code: 0 });
  const bin = join(broker.dir, "bin");
  mkdirSync(bin);
  symlinkSync(TENON, join(bin, "tenon"));

  // In the scratch folder, where there is no proto file to read.
  const options = { cwd: broker.dir, env: { ...broker.env, PATH: bin + delimiter + broker.env.PATH } };
  async function run(rpc: string) {
    const command = readmeCommands()?.find((line) => line.includes(rpc));
    expect(command, `a grpcurl command for ${rpc} in README.md`).toBeDefined();
    return JSON.parse((await promisify(execFile)("sh", ["-c", command], options)).stdout);
  }

  const { tools } = await run("ListTools");
  expect(tools.map(({ id }) => id)).toContain("shelf.add");

  const before = await broker.call("shelf.list");
  const { outputJson } = await run("CallTool");
  expect(JSON.parse(outputJson)).toBeTypeOf("object");
  expect(await broker.call("shelf.list")).not.toEqual(before);
});
