import { afterAll, expect, test } from "vitest";
import { VERSION } from "../../broker/base/version.js";
import { TestBroker } from "../support/broker.js";

// This home never gets a daemon.
const broker = new TestBroker();
afterAll(() => broker.close());

test("--version prints the version", async () => {
  expect(await broker.cli(["--version"])).toEqual({ code: 0, stdout: `${VERSION}\n`, stderr: "" });
});

test.concurrent.for([
  ["status", 1, "Start one with `tenon start`"],
  ["call a.b", 1, "Start one with `tenon start`"],
  ["status --address unix://DIR/other.sock", 1, "other.sock (ENOENT)"],
  ["--address unix://DIR/other.sock tools", 1, "other.sock (ENOENT)"],
  ["--address unix://DIR/other.sock stop", 2, "TENON_HOME alone"],
  ["staus", 2, 'did you mean "status"?'],
  ["plugin", 2, "Usage: tenon plugin"],
  ["call a.b --timeout 30", 2, "with its unit"],
  ["call a.b --input [1]", 2, "must be a JSON object"],
  ["call a.b --input @missing.json", 2, "Cannot read missing.json"],
  ["memory search a --limit 0", 2, "1 or more"],
  ["trust set a general 80", 2, "from 0 to 1"],
  ["plugin add nowhere", 2, "neither a file or folder"],
])("tenon %s exits with %i", async ([line, code, message], { expect }) => {
  // A test's name has to be the same in every run, since CI matches them to see that each ran somewhere.
  expect(await broker.cli(line.replace("DIR", broker.dir).split(" "))).toEqual({
    code,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test.each(["KEY hunter2", "KEY=hunter2", "KEY --value=hunter2"])(
  "secret set shop %s is refused without being repeated",
  async (line) => {
    const { code, stderr } = await broker.cli(["secret", "set", "shop", ...line.split(" ")]);
    expect(code).toBe(2);
    expect(stderr).toContain("never an argument");
    expect(stderr).not.toContain("hunter2");
  },
);
