import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PDFDocument } from "pdf-lib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/broker.js";
import { lacks } from "../support/toolchains.js";
import { GO_CLIENT, PYTHON_CLIENT, TYPESCRIPT_CLIENT, TYPESCRIPT_MISUSE } from "./clients.js";
import { CHECKOUT, documented, User } from "./user.js";

const INSTALLED = "global/lib/node_modules/tenon-broker";
const { version, devDependencies } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));

const fromGit = (user: User) => documented("From git").replace("/path/to/tenon", join(user.dir, "source"));

describe("from a tarball", () => {
  const user = installedBy((user) => user.run(documented("From a tarball"), "source"));
  testTheCommand(user);
  testTheSdks(user);
  testNothingWasWritten(user);
});

describe("from git", () => {
  const user = installedBy((user) => user.run(fromGit(user)));
  testTheCommand(user);
  testNothingWasWritten(user);
});

test("from git without --install-links, the install works or says what to add", async () => {
  const user = new User();
  onTestFinished(() => user.leave());
  await user.copyCheckout("source");
  user.lendSqliteBinary();
  const commands = `${fromGit(user).replace(" --install-links", "")}global/bin/tenon --version`;
  const outcome = await user.run(commands).catch((error) => error.message);
  // Which of the two depends on the version of npm.
  expect(outcome).toMatch(new RegExp(`add --install-links|^${version}$`, "m"));
});

/** A user whose Tenon is read-only, has lost its source, and runs. */
function installedBy(install: (user: User) => Promise<unknown>): User {
  const user = new User();
  beforeAll(async () => {
    await user.copyCheckout("source");
    user.lendSqliteBinary();
    await install(user);
    rmSync(join(user.dir, "source"), { recursive: true });
    await user.run("chmod -R a-w global && touch installed");
  });
  afterAll(() => user.leave());
  return user;
}

function testTheCommand(user: User) {
  test("tenon starts, and runs a built-in tool", async () => {
    const command = realpathSync((await user.run("command -v tenon")).trim());
    expect(command).toBe(join(realpathSync(user.dir), INSTALLED, "bin/tenon.js"));
    expect(await user.run(documented("The first call"))).toMatch(/"value": ?"Middlemarch"/);
    expect(await user.run("tenon doctor")).toMatch(/^ok/m);
  });

  test("it serves the console", async () => {
    const link = (await user.run("tenon console --no-open")).trim();
    const script = /src="([^"]+\.js)"/.exec(await (await fetch(link)).text())[1];
    expect(await (await fetch(new URL(script, link))).text()).toContain("The daemon is away");
  });

  test("nothing comes along that only the build needs", async () => {
    const leftovers = "-name '*.tsbuildinfo' -o -name __pycache__ -o -name target -o -name testdata";
    expect(await user.run(`find . -name node_modules -prune -o \\( ${leftovers} \\) -print`, INSTALLED)).toBe(
      "",
    );
    expect(readdirSync(join(user.dir, INSTALLED, "node_modules"))).not.toContain("typescript");
  });

  test("it imports a PDF, and finds its text", async () => {
    const pdf = await PDFDocument.create();
    pdf.addPage().drawText("Dorothea marries Casaubon");
    writeFileSync(join(user.dir, "plot.pdf"), await pdf.save());
    await user.run("tenon import plot.pdf");
    expect(await user.run("tenon search Casaubon")).toContain("Dorothea");
  });

  test("it mounts an MCP server", async () => {
    const server = join(CHECKOUT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    await user.run(`tenon plugin add --mcp everything -- node '${server}' stdio`);
    expect(await user.run("tenon call everything.echo message=Emma")).toContain("Echo: Emma");
  });

  for (const [lang, toolchain] of Object.entries({ ts: "node", python: "python3", go: "go" })) {
    test.skipIf(lacks(toolchain))(`it makes, adds and calls a plugin in ${lang}`, async () => {
      await user.run(`tenon plugin new hello-${lang} --lang ${lang} && tenon plugin add ./hello-${lang}`);
      expect(Object.values(await user.json(`tenon call hello-${lang}.greet name=Ada`))).toEqual([
        "Hello, Ada!",
      ]);
      expect(existsSync(join(user.dir, `hello-${lang}/.gitignore`))).toBe(true);
    });
  }

  test("it packs a plugin, upgrades from the archive and rolls back", async () => {
    await user.run('tenon plugin add "$(tenon plugin pack hello-ts)" --replace');
    expect(await user.run("tenon plugin rollback hello-ts")).toMatch(/^Origin .*hello-ts$/m);
    expect(await user.run(`grep -rl '${INSTALLED}' hello-* || true`)).toBe("");
  });

  test("the new TypeScript plugin passes its own type check and test", async () => {
    expect(await user.run("npm install && npm test", "hello-ts")).toMatch(/pass [1-9]/);
  });
}

function testTheSdks(user: User) {
  async function installSdk(heading: string, files: Record<string, string>) {
    writeFiles(join(user.dir, heading), files);
    await user.run(documented(heading), heading);
    return (commands: string) => user.run(commands, heading);
  }

  test("sdk-ts installs alone, with no native code and with types that refuse a wrong use", async () => {
    const run = await installSdk("TypeScript", TYPESCRIPT_CLIENT);
    expect(await run("find node_modules -name '*.node' -o -name binding.gyp")).toBe("");
    const tools = ["typescript", "@types/node"].map((name) => `'${name}@${devDependencies[name]}'`);
    await run(`npm install --save-dev ${tools.join(" ")}`);
    expect(await run("node_modules/.bin/tsc && node main.js")).toBe("Emma\n");

    writeFiles(join(user.dir, "TypeScript"), { "wrong.ts": TYPESCRIPT_MISUSE });
    const errors = await run("! node_modules/.bin/tsc --noEmit --pretty false");
    expect(errors.match(/^\S+\(\d+/gm)).toEqual(["wrong.ts(2", "wrong.ts(3", "wrong.ts(7"]);
  });

  test.skipIf(lacks("python3"))("sdk-py installs from its wheel, with its types", async () => {
    const run = await installSdk("Python", PYTHON_CLIENT);
    expect(await run(".venv/bin/python main.py")).toBe("Emma\n");
    expect(await run(".venv/bin/pip show --files tenon-sdk")).toMatch(
      /tools_pb2\.pyi.*tenon_sdk\/py\.typed/s,
    );
  });

  test.skipIf(lacks("go"))("sdk-go is used by replace", async () => {
    const run = await installSdk("Go", GO_CLIENT);
    expect(await run("go run .")).toBe("Emma\n");
  });
}

/** Root may write to read-only files. Python does without its bytecode where it cannot write that. */
function testNothingWasWritten(user: User) {
  test("none of that wrote to the installed files", async () => {
    expect(await user.run("find global -name __pycache__ -prune -o ! -type d -newer installed -print")).toBe(
      "",
    );
  });
}
