// What installing must neither destroy nor reveal.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { describeOrigin } from "../../../broker/plugins/install/origin.js";
import { Stderr } from "../../../plugins/programs/src/stderr.js";
import { TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { add, inHome, reload, rollBack } from "../operator.js";
import { addFrom, folderOf, packed, serve, versioned } from "./support.js";

const broker = new TestBroker({
  files: {
    "plugins/mine/plugin.yaml": "node: index.mjs",
    "plugins/mine/index.mjs":
      'import { definePlugin } from "tenon-sdk"; export default definePlugin({ name: "mine", version: "1.0.0" });',
    "plugins/mine/package.json": '{ "dependencies": { "absent": "file:./absent" } }',
    "plugins/mine/node_modules/linter/index.js": "",
  },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

test("a reload leaves the node_modules of a folder that was put in place by hand", async () => {
  expect((await reload(broker, "mine")).progress.join()).toContain("mine lacks absent: run npm install");
  expect(inHome(broker, "plugins/mine/node_modules/linter/index.js")).toBe(true);
});

test("a Maven project that comes with its jar keeps it", async () => {
  const files = { ...versioned("built", "1.0.0"), "built/pom.xml": "", "built/target/plugin.jar": "" };
  await add(broker, folderOf(broker, "built", files));
  expect(inHome(broker, "plugins/built/target/plugin.jar")).toBe(true);
});

test("a checkout in the place of an installed plugin has no origin, and is not rolled back", async () => {
  for (const number of ["1.0.0", "2.0.0"])
    await add(broker, folderOf(broker, "wallet", versioned("wallet", number)), { replace: true });
  writeFiles(broker.home.pluginsDir, { "wallet/.git/HEAD": "" });
  expect((await broker.plugin("wallet")).installed).toBeUndefined();
  expect((await failureOf(rollBack(broker, "wallet"))).reason).toBe("NO_PREVIOUS_VERSION");
  expect(inHome(broker, "plugins/wallet/.git/HEAD")).toBe(true);
});

test.each(["key", "key.pub"])("an archive never holds the %s that signs it", async (key) => {
  const files = { ...versioned("signed", "1.0.0"), "signed/key": "", "signed/key.pub": "" };
  const dir = folderOf(broker, "signed", files);
  await expect(packed(dir, { key: join(dir, key) })).rejects.toThrow("is the signing key");
  expect(existsSync(join(dir, "../signed-1.0.0.tgz"))).toBe(false);
});

test.each([
  ["https://me:1234/abcd@host/a.git", "https://host/a.git"],
  ["https://me:p@ss/word@host/a.git", "https://host/a.git"],
  ["https://host:8080/@team/a.git", "https://host:8080/@team/a.git"],
])("the origin %s is shown as %s", (value, shown) => {
  expect(describeOrigin({ case: "gitUrl", value })).toBe(shown);
});

test("Git's messages lose a URL's credentials", needs("git"), async () => {
  const site = await serve((_request, response) => response.writeHead(401).end());
  onTestFinished(site.close);
  const url = `${site.url.replace("//", "//hunter22@")}/a.git?key=hunter22`;
  const { message } = await failureOf(addFrom(broker, "gitUrl", url));
  expect(message).toContain("git clone");
  expect(message).not.toContain("hunter22");
});

test("a secret that holds another is masked whole in a program's error", () => {
  const stderr = new Stderr(() => {});
  stderr.add("postgres://admin:hunter22@db/x is away");
  expect(stderr.end(["admin", "postgres://admin:hunter22@db/x"])).toBe("[secret] is away");
});
