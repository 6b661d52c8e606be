import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { create, extract } from "tar";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, rollBack, update } from "../operator.js";
import { addFrom, commit, folderOf, packed, versioned } from "./support.js";

describe("with allowed_signers", needs("ssh-keygen", "git"), () => {
  let broker: TestBroker;
  const key = (name) => join(broker.dir, name);
  const allow = (name) =>
    broker.write({ signers: `${name}@example.test ${readFileSync(`${key(name)}.pub`)}` });
  const built = () => join(broker.dir, "built");

  beforeAll(async () => {
    broker = await new TestBroker({ config: { allowed_signers: "signers" } }).start();
    for (const name of ["release", "other"])
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key(name)]);
    allow("release");
  });
  afterAll(() => broker.close());

  function source(name, number = "1.0.0") {
    const files = {
      ...versioned(name, number, { build: ["touch", built()] }),
      [`${name}/package-lock.json`]: "{}",
    };
    const dir = folderOf(broker, name, files);
    symlinkSync("script.js", join(dir, "link"));
    return dir;
  }

  async function expectRefusal(adding, message = /allowed_signers/) {
    expect(await failureOf(adding)).toMatchObject({
      reason: "NOT_SIGNED",
      message: expect.stringMatching(message),
    });
    expect(existsSync(built())).toBe(false);
  }

  test("whatever those keys did not sign is refused before its build", async () => {
    const dir = source("tool");
    await expectRefusal(add(broker, await packed(dir)), /tool is not signed\./);
    await expectRefusal(add(broker, await packed(dir, { key: key("other") })), /not signed by a key in/);
    await expectRefusal(add(broker, dir));
    await expectRefusal(add(broker, dir, { link: true }));
    await expectRefusal(add(broker, folderOf(broker, "one_plugin.js", { "one_plugin.js": "" })));
    await expectRefusal(addFrom(broker, "mcp", { name: "mounted", command: ["touch", built()] }));
    await expectRefusal(addFrom(broker, "pypi", "tool"));
    commit(dir);
    await expectRefusal(addFrom(broker, "gitUrl", `file://${dir}`));
  });

  test.each([
    ["a lock file", (dir) => writeFiles(dir, { "package-lock.json": "{ }" })],
    ["a new file", (dir) => writeFiles(dir, { "__pycache__/x.pyc": "" })],
    ["a new folder", (dir) => mkdirSync(join(dir, "node_modules"))],
    ["a missing file", (dir) => rmSync(join(dir, "package-lock.json"))],
    ["a mode", (dir) => chmodSync(join(dir, "script.js"), 0o755)],
    ["a link", (dir) => [rmSync(join(dir, "link")), symlinkSync("plugin.yaml", join(dir, "link"))]],
    ["the name", (dir) => renameSync(dir, `${dir}2`)],
  ])("the signature covers %s", async (_what, change) => {
    const file = await packed(source("tool"), { key: key("release") });
    const cwd = mkdtempSync(join(broker.dir, "changed-"));
    await extract({ file, cwd });
    change(join(cwd, "tool"));
    await create({ file, cwd, gzip: true }, ["."]);
    await expectRefusal(add(broker, file), /does not hold for its files/);
  });

  test("a signed archive installs, and an update and a rollback are held to the keys of the day", async () => {
    const dir = source("signed");
    const { stdout } = await broker.cli(["plugin", "pack", dir, "--sign", "release"]);
    const archive = stdout.trim();
    expect(readFileSync(archive)).toEqual(readFileSync(await packed(dir, { key: key("release") })));
    expect((await add(broker, archive)).installed.signer).toBe("release@example.test");
    rmSync(built());

    renameSync(await packed(source("signed", "2.0.0"), { key: key("other") }), archive);
    await expectRefusal(update(broker, "signed"));
    allow("other");
    expect(await update(broker, "signed")).toMatchObject({
      version: "2.0.0",
      installed: { signer: "other@example.test" },
    });
    rmSync(built());
    await expectRefusal(rollBack(broker, "signed"));
    allow("release");
    expect((await rollBack(broker, "signed")).version).toBe("1.0.0");
  });

  test("a key that cannot sign is named", async () => {
    expect((await failureOf(packed(source("tool"), { key: key("absent") }))).message).toMatch(
      /Cannot sign with .*absent/,
    );
  });
});
