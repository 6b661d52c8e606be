import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, startBroker, TENON, writeFiles } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

/** A first build compiles gRPC. */
const BUILD_MS = 900_000;

function cargo(args: string[], cwd: string, env = process.env) {
  return new Promise((resolve, reject) => {
    execFile("cargo", args, { cwd, env: { ...env, TENON_BIN: TENON } }, (error, stdout, stderr) =>
      error ? reject(new Error(stdout + stderr, { cause: error })) : resolve(stdout),
    );
  });
}

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

describe("Rust", { ...needs("cargo"), timeout: BUILD_MS }, () => {
  test("the SDK passes its own tests", async () => {
    const env = { ...process.env, CARGO_BUILD_BUILD_DIR: join(ROOT, ".tools/cargo") };
    expect(await cargo(["test", "--locked"], join(ROOT, "sdk-rust"), env)).toMatch(/ok\. [1-9]\d* passed/);
  });

  test("the scaffold, the guide's code and a probe pass their tests through the test helper", async () => {
    // A space in the home's path moves its sockets, where the guide's client has to find them.
    const broker = await startBroker({ homeName: "my home" });
    const dir = join(broker.dir, "words");
    const runTests = () => cargo(["test", "--locked", "--test", "greet"], dir);
    expect(await broker.cli(["plugin", "new", "words", "--lang", "rust"])).toMatchObject({ code: 0 });
    expect(await runTests()).toContain("greets_by_name ... ok");

    const blocks = read("docs/guides/rust.md").matchAll(/```rust\n(.*?)```/gs);
    const [plugin, client, , pluginTest] = Array.from(blocks, ([, code]) => code);
    writeFiles(dir, { "src/main.rs": plugin, "tests/greet.rs": pluginTest, "examples/client.rs": client });
    expect(await runTests()).toContain("counts_words ... ok");
    expect(await broker.cli(["plugin", "add", "--link", "./words"])).toMatchObject({ code: 0 });
    expect(await cargo(["run", "--example", "client"], dir, broker.env)).toBe("The first line has 3 words\n");

    writeFiles(dir, {
      "src/main.rs": read("test/sdk/rust/plugin.rs"),
      "tests/greet.rs": read("test/sdk/rust/checks.rs"),
    });
    expect(await runTests()).toContain("ok. 2 passed");
  });
});
