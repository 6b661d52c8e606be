import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { prepareBroker, ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { inHome, install, isAlive, load, logOf, reaches, reload, unload } from "../operator.js";
import { attempt, PROBE, probe } from "./support.js";

const STRICT = { sandbox: "strict" };

describe("the sandbox", { ...needs("bwrap"), timeout: 60_000 }, () => {
  const server = createServer((socket) => socket.destroy());
  let broker: TestBroker;
  let user: string;
  const at = (path) => join(broker.home.root, path);
  const tries = (tool, target) => attempt(broker, tool, target);

  beforeAll(async () => {
    broker = new TestBroker({
      ownProcess: true,
      files: {
        ...probe("boxed", STRICT),
        ...probe("online", { sandbox: "none", permissions: ["network"] }),
        "plugins/single_plugin.mjs": PROBE,
        "private.txt": "",
      },
    });
    user = join(broker.dir, "user");
    broker.env.HOME = user;
    broker.env.XDG_CONFIG_HOME = join(broker.dir, "config");
    writeFiles(broker.dir, { "user/diary.txt": "", "shared.txt": "", "outbox/old.txt": "" });
    symlinkSync(join(user, "diary.txt"), at("plugins/boxed/link.txt"));
    // Both homes lie below a path that `online` is given, as they might below /usr.
    const online = { ...STRICT, sandbox_paths: { read: [broker.dir], write: ["../outbox"] } };
    broker.write({ "config.yaml": stringify({ plugins: { online, single: STRICT } }) });
    await Promise.all([broker.start(), once(server.listen(0, "127.0.0.1"), "listening")]);
    for (const name of ["boxed", "online", "single"]) await load(broker, name);
  }, 60_000);

  afterAll(async () => {
    server.close();
    await broker.close();
  });

  test("hides a key to the kept secrets that is made while the plugin runs, below a path that it is given", async () => {
    expect((await broker.cli(["secret", "set", "boxed", "KEY", "--keep"], { stdin: "hush" })).code).toBe(0);
    const keysDir = join(broker.dir, "config/tenon/keys");
    expect(readdirSync(keysDir)).toHaveLength(1);
    expect(await tries("online.list", keysDir)).toEqual([]);
  });

  test.each(["boxed", "online", "single"])(
    "%s sees neither home, nor the operator's socket",
    async (name) => {
      const others = [at("private.txt"), at("tenon.db"), at("config.yaml"), join(user, "diary.txt")];
      for (const path of [...others, at("plugins/boxed/link.txt"), join(ROOT, "README.md")])
        expect(await tries(`${name}.read`, path), path).toBe("ENOENT");
      expect(await tries(`${name}.connect`, { path: broker.home.operatorSocket })).toBe("ENOENT");
      expect(await tries(`${name}.list`, broker.home.socketDir)).toEqual(["plugins.sock"]);
      expect(await tries(`${name}.list`, at("data"))).toEqual([name]);
      expect(await tries(`${name}.list`, at("plugins"))).toHaveLength(1);
      expect(await broker.plugin(name)).toMatchObject(STRICT);
    },
  );

  test("the loopback server is reached only with the network permission", async () => {
    const address = { host: "127.0.0.1", port: server.address().port };
    expect(await tries("boxed.connect", address)).toBe("ECONNREFUSED");
    expect(await tries("online.connect", address)).toBe("ok");
  });

  test("it writes only to its data, its own /tmp and what the operator adds", async () => {
    expect(await tries("boxed.write", at("data/boxed/kept"))).toBe("ok");
    expect(inHome(broker, "data/boxed/kept")).toBe(true);
    expect(await tries("boxed.write", at("plugins/boxed/new"))).toBe("EROFS");
    expect(await tries("boxed.write", "/tmp/scratch")).toBe("ok");
    expect(await tries("single.read", "/tmp/scratch")).toBe("ENOENT");
    expect(await tries("online.read", join(broker.dir, "shared.txt"))).toBe("ok");
    expect(await tries("online.write", join(broker.dir, "shared.txt"))).toBe("EROFS");
    expect(await tries("online.write", join(broker.dir, "outbox/new.txt"))).toBe("ok");
    expect(inHome(broker, "../outbox/new.txt")).toBe(true);
  });

  test("it sees no other process, and has no terminal", async () => {
    expect((await tries("boxed.list", "/proc")).filter((name) => /^\d+$/.test(name))).toEqual(["1", "2"]);
    expect(await tries("boxed.read", "/dev/tty")).toBe("ENXIO");
  });

  test("bubblewrap, which runs outside, gets neither the manifest's variables nor the token", async () => {
    const { pid } = await broker.plugin("boxed");
    const shown = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "utf8"));
    expect(shown.join()).not.toMatch(/TENON_TOKEN|NAME=/);
    const error = await failureOf(install(broker, probe("nul", { ...STRICT, env: { NAME: "a\0b" } })));
    expect(error.message).toContain("NUL character");
  });

  test("status shows it", async () => {
    expect((await broker.cli(["status"])).stdout).toMatch(/SANDBOX.*^boxed [^\n]* strict /ms);
  });

  test("a crash is reported with its code, and the restart is sandboxed", async () => {
    await failureOf(tries("boxed.exit", 7));
    await reaches(broker, "boxed", { state: "active", restarts: 1 });
    expect(await logOf(broker, "boxed")).toContain("exited with code 7");
    expect(await tries("boxed.read", at("private.txt"))).toBe("ENOENT");
  });

  test("an unload deactivates it", async () => {
    const { pid } = await broker.plugin("single");
    await unload(broker, "single");
    expect(inHome(broker, "data/single/deactivated")).toBe(true);
    expect(isAlive(pid)).toBe(false);
  });

  test("SIGTERM reaches it, and leaves it time to save", async () => {
    process.kill(-(await broker.plugin("online")).pid, "SIGTERM");
    await expect.poll(() => inHome(broker, "data/online/deactivated")).toBe(true);
    expect(inHome(broker, "data/online/terminated")).toBe(true);
  });

  test("a manifest's paths open nothing", async () => {
    writeFiles(user, { "outside.mjs": PROBE, "plugin.yaml": "node: index.mjs\nsandbox: strict" });
    const error = await failureOf(
      install(broker, probe("far", { ...STRICT, node: join(user, "outside.mjs") })),
    );
    expect(error.message).toContain("there is no such file");
    broker.write({ "plugins/linked/index.mjs": PROBE });
    symlinkSync(join(user, "plugin.yaml"), at("plugins/linked/plugin.yaml"));
    expect(await failureOf(load(broker, "linked"))).toMatchObject({ reason: "SANDBOX_REFUSED" });
  });

  test("a build writes to its folder, but not to its manifest, and sees no data and no socket", async () => {
    const unseen = [at("private.txt"), at("data"), broker.home.pluginSocket, user];
    const script = `for p; do test -e "$p" && exit 9; done; echo >> plugin.yaml && exit 8; touch built ~/cached`;
    broker.write(probe("built", { ...STRICT, build: ["sh", "-c", script, "sh", ...unseen] }));
    expect(await reload(broker, "built")).toMatchObject({ state: "active" });
    expect(inHome(broker, "plugins/built/built")).toBe(true);
    expect(inHome(broker, "sandboxes/built/build/cached")).toBe(true);
    await broker.admin.removePlugin({ name: "built" });
    expect(inHome(broker, "sandboxes/built")).toBe(false);
  });

  test("a mounted server that a new sandbox setting hides runs again as it did", async () => {
    const server = join(import.meta.dirname, "../mounts/server.js");
    writeFiles(user, { "server.sh": `exec "${process.execPath}" "${server}"` });
    const mcp = { command: ["sh", join(user, "server.sh")] };
    broker.write({ "plugins/mounted/plugin.yaml": stringify({ mcp }) });
    const { tools } = await load(broker, "mounted");
    broker.write({ "config.yaml": stringify({ plugins: { mounted: STRICT } }) });
    expect((await failureOf(reload(broker, "mounted"))).message).toContain("its old version is running");
    expect(await broker.plugin("mounted")).toMatchObject({ state: "active", sandbox: "none", tools });
  });

  test("a new manifest cannot leave it, and the operator can let one", async () => {
    broker.write(probe("boxed", { sandbox: "none" }));
    expect(await reload(broker, "boxed")).toMatchObject(STRICT);
    expect(await tries("boxed.read", at("private.txt"))).toBe("ENOENT");
    broker.write({ "config.yaml": stringify({ plugins: { boxed: { sandbox: "none" } } }) });
    expect(await reload(broker, "boxed")).toMatchObject({ sandbox: "none" });
    expect(await tries("boxed.read", at("private.txt"))).toBe("ok");
  });

  test("even a process that ignores its stream and SIGTERM ends with the daemon", async () => {
    const script = `trap "" TERM; exec sleep 600`;
    broker.write({ "plugins/deaf/plugin.yaml": stringify({ ...STRICT, command: ["sh", "-c", script] }) });
    const loading = failureOf(load(broker, "deaf"));
    const below = (pid) =>
      (readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? []).flatMap((child) => [
        Number(child),
        ...below(child),
      ]);
    const findSleeper = () =>
      below(broker.daemon.pid).find((pid) =>
        readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("sleep"),
      );
    // Nothing that the shell does can announce its own exec.
    let sleeper: number | undefined;
    await expect.poll(() => (sleeper = findSleeper())).toBeDefined();
    expect(isAlive(sleeper)).toBe(true);
    await broker.stop("SIGKILL");
    await loading;
    await expect.poll(() => isAlive(sleeper)).toBe(false);
  });
});

test.skipIf(process.platform !== "linux")("where bubblewrap is missing or broken, it says so", async () => {
  const broker = prepareBroker({ files: probe("boxed", STRICT) });
  broker.env.PATH = broker.dir;
  await broker.start();
  const refusal = (text) => ({ reason: "SANDBOX_UNAVAILABLE", message: expect.stringContaining(text) });
  expect(await failureOf(load(broker, "boxed"))).toMatchObject(refusal("apt install bubblewrap"));
  writeFileSync(join(broker.dir, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
  expect(await failureOf(load(broker, "boxed"))).toMatchObject(refusal("does not work here (no namespaces)"));
});
