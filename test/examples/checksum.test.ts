import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Code, connect } from "#sdk";
import { ROOT, TestBroker, writeFiles } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

const EXAMPLE = join(ROOT, "plugins/examples/checksum");

describe("the Rust example", needs("cargo"), () => {
  let broker: TestBroker;
  let client: ReturnType<typeof connect>;
  const fileWith = (name: string, content: string) => {
    writeFileSync(join(broker.dir, name), content);
    return join(broker.dir, name);
  };

  beforeAll(async () => {
    broker = await new TestBroker({ config: { limits: { max_open_calls: 1 } } }).start();
    await promisify(execFile)("cargo", ["build", "--locked"], { cwd: EXAMPLE });
    writeFiles(EXAMPLE, { "target/left-behind": "" });
    // Cargo reads the settings of every folder above, so the copy reuses the libraries just compiled.
    writeFiles(broker.dir, {
      ".cargo/config.toml": `build.build-dir = ${JSON.stringify(join(EXAMPLE, "target"))}`,
    });
    for await (const _ of broker.admin.addPlugin({ source: { case: "path", value: EXAMPLE } }));
    client = connect({ address: broker.address });
  }, 1_200_000);

  afterAll(async () => {
    client?.close();
    await broker.close();
  });

  test("is built from a copy that leaves Cargo's output behind", () => {
    const target = join(broker.home.root, "plugins/checksum/target");
    expect(existsSync(join(target, "debug/checksum"))).toBe(true);
    expect(existsSync(join(target, "left-behind"))).toBe(false);
  });

  test.each([
    ["empty", ""],
    ["本 with spaces", "\uFEFFabc\r\n".repeat(400_000)],
  ])("hashes the file %j, over the Unix socket", async (name, content) => {
    const path = fileWith(name, content);
    const sha256 = createHash("sha256").update(content).digest("hex");
    const hash = (expected?: string) => client.call("checksum.sha256", { path, expected });
    expect(await hash()).toEqual({ sha256, bytes: Buffer.byteLength(content) });
    expect(await hash(sha256.toUpperCase())).toMatchObject({ matches: true });
    expect(await hash("0".repeat(64))).toMatchObject({ matches: false });
  });

  test("says why it cannot read a path", async () => {
    const hash = (path: string) => client.call("checksum.sha256", { path });
    await expect(hash(join(broker.dir, "absent"))).rejects.toMatchObject({ code: Code.NotFound });
    await expect(hash(broker.dir)).rejects.toThrow("it is not a file");
    await expect(hash("relative")).rejects.toMatchObject({ reason: "INVALID_INPUT" });
  });

  test("reports progress, and gives up a cancelled call", async () => {
    const path = fileWith("sparse", "");
    truncateSync(path, 2 ** 40);
    const controller = new AbortController();
    const onProgress = ({ total }) => total === 2 ** 40 && controller.abort();
    const call = client.call("checksum.sha256", { path }, { signal: controller.signal, onProgress });
    await expect(call).rejects.toMatchObject({ code: Code.Cancelled });
    // The one slot is free again only once the plugin has answered.
    expect(await client.call("checksum.sha256", { path: fileWith("next", "a") })).toMatchObject({ bytes: 1 });
    expect(await broker.plugin("checksum")).toMatchObject({ restarts: 0 });
  });

  test("passes tenon plugin verify", async () => {
    const { code, stdout, stderr } = await broker.cli(["plugin", "verify", EXAMPLE]);
    expect(code, stdout + stderr).toBe(0);
  }, 300_000);
});
