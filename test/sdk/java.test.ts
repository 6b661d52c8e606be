import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, TENON, writeFiles } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

/** A first build downloads Maven's plugins, and compiles the protocol's classes. */
const BUILD_MS = 600_000;

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("a Java scaffold passes its own test, and the SDK's", {
  ...needs("mvn", "java"),
  timeout: BUILD_MS,
}, async () => {
  const parent = mkdtempSync(join(tmpdir(), "tenon-java-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const env = { ...process.env, TENON_BIN: TENON, TENON_HOME: join(parent, "home") };
  const run = (command: string, args: string[], cwd: string) =>
    new Promise((resolve, reject) => {
      execFile(command, args, { cwd, env }, (error, stdout, stderr) =>
        error ? reject(new Error(stdout + stderr, { cause: error })) : resolve(stdout),
      );
    });
  const name = "2nd-my_words";
  const dir = join(parent, name);
  await run(TENON, ["plugin", "new", name, "--lang", "java"], parent);

  // The guide's programs are compiled with the tests.
  const guide = read(ROOT, "docs/guides/java.md").matchAll(/```java\npackage plugin;(.*?)```/gs);
  const programs = Array.from(guide, ([, code], i) => [`guide${i}/Guide.java`, `package guide${i};${code}`]);
  expect(programs).toHaveLength(3);
  writeFiles(join(dir, "src/test/java"), {
    ...Object.fromEntries(programs),
    "probe/ProbeTest.java": read(import.meta.dirname, "java/ProbeTest.java"),
    "probe/BinaryTest.java": read(import.meta.dirname, "java/BinaryTest.java"),
  });
  const tests = ["plugin.MainTest", "probe.ProbeTest", "probe.BinaryTest"];
  await run("mvn", ["-q", "-B", "test", `-Dtest=${tests}`, "-DargLine=-XX:TieredStopAtLevel=1"], dir);

  for (const each of tests)
    expect(read(dir, `target/surefire-reports/${each}.txt`)).toMatch(
      /Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: 0/,
    );
});
