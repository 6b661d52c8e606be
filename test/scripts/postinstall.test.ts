import { spawnSync } from "node:child_process";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, writeFiles } from "../support/broker.js";

const WORKS = "exports.Database = class { close() {} };";
const TOO_NEW = `throw new Error("GLIBC_2.38 not found");`;
const COMPILES = `echo "${WORKS}" > index.js`;

test.each([
  ["keeps a binary that loads", WORKS, "exit 1", 0, /^$/],
  ["compiles in place of one that does not", TOO_NEW, COMPILES, 0, /GLIBC_2.38 not found\nCompiling/],
  ["compiles in place of one that crashes", `process.kill(process.pid, "SIGKILL")`, COMPILES, 0, /SIGKILL/],
  ["fails without a compiler", TOO_NEW, "exit 1", 1, /needs Python, make and a C\+\+ compiler/],
  ["fails if the compiled one does not load", TOO_NEW, "true", 1, /cannot run without sqlite3: GLIBC/],
])("the install %s", (_, sqlite3, nodeGyp, status, said) => {
  const dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFiles(dir, {
    "postinstall.mjs": readFileSync(join(ROOT, "scripts/postinstall.js"), "utf8"),
    "node_modules/sqlite3/package.json": "{}",
    "node_modules/sqlite3/index.js": sqlite3,
    "bin/node-gyp": `#!/bin/sh\n${nodeGyp}`,
  });
  chmodSync(join(dir, "bin/node-gyp"), 0o755);
  const options = { cwd: dir, env: { PATH: join(dir, "bin") }, encoding: "utf8" };
  expect(spawnSync(process.execPath, ["postinstall.mjs"], options)).toMatchObject({
    status,
    stderr: expect.stringMatching(said),
  });
});
