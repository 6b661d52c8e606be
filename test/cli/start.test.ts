import { join } from "node:path";
import { expect, test } from "vitest";
import { examine } from "../../broker/cli/local/doctor/doctor.js";
import { prepareBroker, writeFiles } from "../support/broker.js";

/** The environment in which a command's Node processes run this script first. */
function preloading(broker, script) {
  writeFiles(broker.dir, { "preload.cjs": script });
  return { env: { NODE_OPTIONS: `--require ${join(broker.dir, "preload.cjs")}` } };
}

test("start and doctor both name a binary that cannot be loaded", async () => {
  const broker = prepareBroker();
  const options = preloading(broker, `process.dlopen = () => { throw new Error("GLIBC_2.38 not found"); };`);
  const cause = /sqlite3 cannot be loaded: GLIBC_2.38 not found.*npm run postinstall/s;
  expect(await broker.cli(["start"], options)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(cause),
  });
  expect(await broker.cli(["doctor"], options)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(cause),
  });
});

test.each([
  ["a crash", `throw new Error("out of luck")`, /exited with code 1.*out of luck/s],
  ["a signal", `process.kill(process.pid, "SIGKILL")`, /was killed by SIGKILL/],
])(
  "%s before the daemon is ready is printed, and the doctor finds it until a start succeeds",
  async (_, script, cause) => {
    const broker = prepareBroker();
    const { code, stderr } = await broker.cli(["start"], preloading(broker, `if (process.send) ${script}`));
    expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
    expect(stderr).not.toContain("daemon.log");
    const faults = async () => (await examine(broker.home)).filter(({ status }) => status === "fault");
    expect(await faults()).toMatchObject([{ check: "start", message: expect.stringMatching(cause) }]);
    await broker.start();
    await broker.stop();
    expect(await faults()).toEqual([]);
  },
);
