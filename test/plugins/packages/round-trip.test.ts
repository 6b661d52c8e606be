// An author makes a plugin, and someone with another home installs it, upgrades it and goes back.
import { chmodSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listEntries } from "../../../broker/plugins/install/contents.js";
import { prepareBroker, ROOT, startBroker, writeFiles } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";
import { commit } from "./support.js";

const BUILDS_MS = 900_000;

const SHELL_PLUGIN = {
  "plugin.yaml": `version: 0.1.0
permissions: []
tools:
  greet:
    description: Greet someone by name
    run: [./greet.sh]
    input_schema: { type: object, required: [name] }
`,
  "greet.sh": `#!/bin/sh\nsed 's/.*"name": *"\\([^"]*\\)".*/{"greeting": "Hello, \\1!"}/'\n`,
};

async function tenon(home, ...args) {
  const { code, stdout, stderr } = await home.cli(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

async function sourceFiles(dir) {
  const entries = await listEntries(dir, (path) => path !== ".tenon");
  return entries.filter(({ kind }) => kind !== "folder").map(({ path }) => join(dir, path));
}

for (const { lang, tools } of [
  { lang: "ts", tools: ["git"] },
  { lang: "python", tools: ["git", "python3"] },
  { lang: "go", tools: ["git", "go"] },
  { lang: "java", tools: ["git", "java", "mvn"] },
  { lang: "rust", tools: ["git", "cargo"] },
  { lang: "shell", tools: ["git"] },
]) {
  const options = { ...needs(...tools), timeout: BUILDS_MS };
  test(`a ${lang} plugin is made, packed, added, called, upgraded and rolled back`, options, async () => {
    const name = `hello-${lang}`;
    const author = prepareBroker();
    const dir = join(author.dir, name);
    if (lang === "shell") {
      writeFiles(dir, SHELL_PLUGIN);
      chmodSync(join(dir, "greet.sh"), 0o755);
    } else await tenon(author, "plugin", "new", name, "--lang", lang);
    const files = await sourceFiles(dir);
    for (const file of files)
      for (const path of [ROOT, realpathSync(author.dir), homedir()])
        expect(readFileSync(file, "utf8"), file).not.toContain(`${path}/`);

    const first = (await tenon(author, "plugin", "pack", name)).trim();
    for (const file of files) {
      const text = readFileSync(file, "utf8").replaceAll("Hello, ", "Welcome, ");
      writeFileSync(file, text.replace(/^version: 0\.1\.0$/m, "version: 0.2.0"));
    }
    const second = (await tenon(author, "plugin", "pack", name)).trim();
    expect([first, second]).toEqual(
      ["0.1.0", "0.2.0"].map((v) => join(realpathSync(author.dir), `${name}-${v}.tgz`)),
    );

    const user = await startBroker();
    const greeting = async () => (await user.call(`${name}.greet`, { name: "Ada" })).greeting;
    expect(await tenon(user, "plugin", "add", first)).toMatch(/^Permissions +none$/m);
    expect(await greeting()).toBe("Hello, Ada!");
    expect(await tenon(user, "plugin", "add", second, "--replace")).toMatch(/^Previous +0\.1\.0$/m);
    expect(await greeting()).toBe("Welcome, Ada!");
    rmSync(first);
    await tenon(user, "plugin", "rollback", name);
    expect(await greeting()).toBe("Hello, Ada!");
    expect((await user.plugin(name)).installed.origin).toBe(first);

    const resolved = commit(dir);
    rmSync(join(dir, ".tenon"), { recursive: true, force: true });
    await tenon(user, "plugin", "add", `git+file://${dir}#main`, "--replace");
    expect([await greeting(), (await user.plugin(name)).installed.resolved]).toEqual([
      "Welcome, Ada!",
      resolved,
    ]);
    expect(existsSync(join(user.home.pluginsDir, name, "node_modules"))).toBe(false);
  });
}
