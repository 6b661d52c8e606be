import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { AuditService } from "#gen/audit";
import { Config } from "../../../broker/base/config/config.js";
import { historyDir, readHistory } from "../../../broker/plugins/install/history.js";
import { Staging } from "../../../broker/plugins/install/staging.js";
import { prepareBroker, TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, rollBack, unload, update, version } from "../operator.js";
import { addFrom, commit, folderOf, git, installedText, packed, serve, versioned } from "./support.js";

const broker = new TestBroker({ config: { limits: { max_package_bytes: 100_000 } } });
beforeAll(() => broker.start());
afterAll(() => broker.close());

test("an archive's URL is followed through updates and a rollback, and its password is never shown", async () => {
  let archive: Buffer;
  const publish = async (name, number, manifest = {}) => {
    archive = readFileSync(await packed(folderOf(broker, name, versioned(name, number, manifest))));
  };
  const site = await serve(({ headers }, response) => {
    const isKnown = headers.authorization === `Basic ${btoa("me:hunter@22")}`;
    response.writeHead(isKnown ? 200 : 401).end(isKnown ? archive : "");
  });
  onTestFinished(site.close);
  const origin = `${site.url}/latest.tgz`;
  const url = origin.replace("//", "//me:hunter%4022@");
  await publish("wallet", "1.0.0", { permissions: [] });
  expect((await failureOf(addFrom(broker, "archiveUrl", origin))).message).toMatch(/status 401/);
  const first = await addFrom(broker, "archiveUrl", url);
  expect(first.installed).toMatchObject({
    origin,
    digest: expect.stringMatching(/^sha256:\w{64}$/),
    signer: "",
  });
  expect((await failureOf(rollBack(broker, "wallet"))).reason).toBe("NO_PREVIOUS_VERSION");
  const same = await update(broker, "wallet");
  expect([same.pid, same.progress.at(-1)]).toEqual([first.pid, "wallet is up to date"]);

  await publish("other", "2.0.0");
  expect((await failureOf(update(broker, "wallet"))).message).toMatch(
    /holds the plugin other, and not wallet/,
  );
  await publish("wallet", "0.9.0");
  expect((await failureOf(update(broker, "wallet"))).message).toMatch(
    /downgrade of wallet, from 1.0.0 to 0.9.0/,
  );
  archive = Buffer.alloc(200_000);
  expect((await failureOf(update(broker, "wallet"))).reason).toBe("PACKAGE_TOO_LARGE");
  await publish("wallet", "1.1.0", { permissions: ["llm"] });
  expect((await failureOf(update(broker, "wallet"))).reason).toBe("PERMISSIONS_WIDENED");
  expect(await broker.plugin("wallet")).toMatchObject({ pid: first.pid, installed: first.installed });
  const second = await update(broker, "wallet", { acceptPermissions: ["llm"] });
  expect(second).toMatchObject({ version: "1.1.0", installed: { previousVersion: "1.0.0" } });
  expect(second.installed.digest).not.toBe(first.installed.digest);

  const back = await rollBack(broker, "wallet");
  expect([back.version, back.permissions, back.installed]).toEqual(["1.0.0", [], first.installed]);
  const { records } = await broker.stub(AuditService).listAuditRecords({});
  const shown = JSON.stringify([records, first, second], (_key, value) =>
    typeof value === "bigint" ? "" : value,
  );
  expect(records.find(({ details }) => details.digest === second.installed.digest).action).toBe(
    "UpdatePlugin",
  );
  expect(shown).not.toContain("hunter");
  await broker.admin.removePlugin({ name: "wallet" });
  expect(inHome(broker, "plugins/.history/wallet")).toBe(false);
});

test("with a version only in its Hello, update refuses a downgrade, and --replace says that it is one", async () => {
  const dir = folderOf(broker, "plain", rawPlugin("plain", version("2.0.0"), {}, "plain"));
  await add(broker, dir);
  writeFiles(dir, { "script.js": version("1.0.0") });
  expect((await failureOf(update(broker, "plain"))).message).toMatch(
    /downgrade of plain, from 2.0.0 to 1.0.0/,
  );
  expect(installedText(broker, "plain/script.js")).toBe(version("2.0.0"));
  const { progress, installed } = await add(broker, dir, { replace: true });
  expect(progress).toContain("This is a downgrade of plain, from 2.0.0 to 1.0.0");
  expect(installed).toMatchObject({ origin: dir, previousVersion: "2.0.0" });
});

test("a rollback that fails loses neither version, and a link has no origin", async () => {
  const dir = folderOf(broker, "fragile", versioned("fragile", "1.0.0"));
  await add(broker, dir, { link: true });
  expect((await failureOf(update(broker, "fragile"))).message).toMatch(/no origin/);
  await add(broker, folderOf(broker, "fragile", versioned("fragile", "2.0.0")), { replace: true });
  writeFiles(dir, { "script.js": "process.exit(1)" });
  await failureOf(rollBack(broker, "fragile"));
  expect(await broker.plugin("fragile")).toMatchObject({
    version: "2.0.0",
    installed: { previousVersion: "1.0.0" },
  });
  writeFiles(dir, { "script.js": "" });
  const { version: number, installed } = await rollBack(broker, "fragile");
  expect([number, installed]).toEqual(["1.0.0", undefined]);
});

test("an update asks for consent even if the plugin has not run since the daemon started", async () => {
  const other = await prepareBroker().start();
  const dir = folderOf(other, "idle", versioned("idle", "1.0.0", { permissions: [] }));
  const { installed } = await add(other, dir);
  await unload(other, "idle");
  await other.stop();
  await other.start();
  expect((await other.plugin("idle")).installed).toEqual(installed);
  writeFiles(dir, versioned("idle", "2.0.0", { permissions: ["llm"] }, "."));
  expect((await failureOf(update(other, "idle"))).reason).toBe("PERMISSIONS_WIDENED");
});

test("a daemon that dies just after a commit leaves the next one to keep the old code", () => {
  const { home } = prepareBroker({ files: { "plugins/tool/code": "old" } });
  const config = Config.load(home);
  const staging = new Staging(home.pluginsDir, config);
  const [folder, target] = [join(home.pluginsDir, ".staging/install-1"), join(home.pluginsDir, "tool")];
  writeFiles(folder, { "new/code": "new" });
  const history = { current: { entry: "tool" }, previous: { entry: "tool", statedVersion: "1.0.0" } };
  const swap = staging.swap(
    folder,
    { name: "tool", staged: join(folder, "new"), target, replaced: target },
    () => history,
  );
  // A file in the folder's place stops the commit halfway.
  writeFileSync(join(home.pluginsDir, ".history"), "");
  expect(swap.commit).toThrow();
  rmSync(join(home.pluginsDir, ".history"));
  new Staging(home.pluginsDir, config);
  const kept = historyDir(home.pluginsDir, "tool");
  const codeIn = (dir) => readFileSync(join(dir, "code"), "utf8");
  expect([codeIn(target), codeIn(join(kept, "previous")), readHistory(kept)]).toEqual([
    "new",
    "old",
    history,
  ]);
  expect(readdirSync(home.pluginsDir).sort()).toEqual([".history", "tool"]);
});

test("a Git URL takes a branch, a tag or a commit, and only a branch moves", needs("git"), async () => {
  const dir = folderOf(broker, "cloned", versioned("cloned", "1.0.0"));
  const first = commit(dir);
  git(dir, "tag", "v1");
  const from = (url) => addFrom(broker, "gitUrl", url, { replace: true });
  await from(`git+file://${dir}#main`);
  writeFiles(dir, versioned("cloned", "2.0.0", {}, "."));
  const second = commit(dir);
  expect(await update(broker, "cloned")).toMatchObject({ version: "2.0.0", installed: { resolved: second } });
  for (const ref of ["v1", first.slice(0, 10)]) {
    await from(`file://${dir}#${ref}`);
    expect(await update(broker, "cloned")).toMatchObject({
      version: "1.0.0",
      installed: { resolved: first },
    });
  }
  expect((await failureOf(from(`file://${dir}#nowhere`))).message).toMatch(/nowhere not found/);
  expect(existsSync(join(broker.home.pluginsDir, "cloned/.git"))).toBe(false);

  mkdirSync(join(broker.dir, "c#"));
  renameSync(dir, join(broker.dir, "c#/cloned"));
  expect((await from(`file://${broker.dir}/c#/cloned`)).version).toBe("2.0.0");
});

test("the command updates every plugin, and goes on past one that fails", async () => {
  const other = await prepareBroker().start();
  const [gone, newer] = ["gone", "newer"].map((name) => folderOf(other, name, versioned(name, "1.0.0")));
  await Promise.all([add(other, gone), add(other, newer)]);
  rmSync(gone, { recursive: true });
  writeFiles(newer, versioned("newer", "1.1.0", {}, "."));
  const { code, stdout, stderr } = await other.cli(["plugin", "update"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/gone was not updated: .* does not exist/)]);
  expect(stdout).toMatch(/newer 1\.1\.0.*^Origin +\/.*^Digest +sha256:.*^Previous +1\.0\.0/ms);
});
