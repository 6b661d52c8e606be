import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, startBroker, TENON, writeFiles } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

/** A first build compiles gRPC. */
const BUILD_MS = 600_000;

function go(args: string[], cwd: string, env = process.env) {
  return new Promise((resolve, reject) => {
    execFile("go", args, { cwd, env: { ...env, TENON_BIN: TENON } }, (error, stdout, stderr) =>
      error ? reject(new Error(stdout + stderr, { cause: error })) : resolve(stdout),
    );
  });
}

describe("Go", { ...needs("go"), timeout: BUILD_MS }, () => {
  test("the SDK passes its own tests", async () => {
    expect(await go(["test", "-count=1", "./..."], join(ROOT, "sdk-go"))).toMatch(/^ok\s+tenon\/sdk\s/m);
  });

  test("the guide's plugin, client and test run as written", async () => {
    const guide = readFileSync(join(ROOT, "docs/guides/go.md"), "utf8");
    const [plugin, client, pluginTest] = Array.from(guide.matchAll(/```go\n(.*?)```/gs), ([, code]) => code);
    const broker = await startBroker();
    const dir = join(broker.dir, "words");
    expect(await broker.cli(["plugin", "new", "words", "--lang", "go"])).toMatchObject({ code: 0 });
    writeFiles(dir, { "main.go": plugin, "main_test.go": pluginTest, "client/main.go": client });
    const [permissions] = /permissions: \[.+?\]/.exec(guide);
    const manifest = readFileSync(join(dir, "plugin.yaml"), "utf8").replace("permissions: []", permissions);
    writeFiles(dir, { "plugin.yaml": manifest });

    expect(await broker.cli(["plugin", "add", "./words"])).toMatchObject({ code: 0 });
    expect(await go(["run", "./client"], dir, broker.env)).toBe("3 words, counted by plugin:words\n");
    expect(await go(["test", "-count=1", "."], dir)).toMatch(/^ok/);
  });
});
