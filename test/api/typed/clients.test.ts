import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TokenService } from "#gen/tokens";
import { ROOT, TestBroker, writeFiles } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";
import { runs } from "../faults/arbitraries.js";
import { toolSchema } from "./schemas.js";
import { schemaPlugin } from "./support.js";

const BUILD_TIMEOUT_MS = 1_200_000;
const PYTHON = join(ROOT, ".tools/python/bin/python");
const EXAMPLES = join(ROOT, "plugins/examples");
const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

const read = (...path: string[]) => readFileSync(join(ROOT, ...path), "utf8");
const client = (file: string) => read("test/api/typed/clients", file);

describe("a client generated from the printed proto", needs("python3", "go", "mvn", "cargo"), () => {
  let broker: TestBroker;
  let env: NodeJS.ProcessEnv;
  let proto: string;

  async function run(cwd: string, program: string, ...args: string[]) {
    const running = promisify(execFile)(program, args, { cwd, env });
    return (await running.catch(({ message, stdout }) => Promise.reject(new Error(message + stdout)))).stdout;
  }

  /** Gives the folder that it has put the files in. */
  function project(name: string, files: Record<string, string>) {
    writeFiles(join(broker.dir, name), files);
    return join(broker.dir, name);
  }

  const protoc = (cwd: string, ...args: string[]) =>
    run(cwd, PYTHON, "-m", "grpc_tools.protoc", "-I.", ...args);

  async function expectCalls(title: string, cwd: string, ...command: string[]) {
    expect((await run(cwd, ...command, join(broker.dir, "five.txt"))).split("\n")).toEqual([
      `${title} 4 false`,
      "general 1",
      "5",
      "Hello, world",
      "The sum of 0 and 2.5 is 2.5.",
      'Bad input for shelf.add: /title: the required property "title" is missing',
      "",
    ]);
  }

  beforeAll(async () => {
    // Nothing calls these. Their odd names have to compile in each language.
    const odd = fc
      .sample(toolSchema, runs(8))
      .map(({ schema }, index) => [`odd-${index}.x_y`, { input: schema }]);
    const [text, record] = [{ type: "string" }, { type: "object", properties: {} }];
    const alike = {
      ...{ body: text, body_bytes: text, site: record, site_builder: text, tags_count: text, tags_map: text },
      tags: { type: "object", additionalProperties: text, default: {} },
    };
    const files = schemaPlugin("2nd", {
      ...Object.fromEntries(odd),
      alike: { input: { properties: alike } },
    });
    broker = await new TestBroker({ builtins: true, files, args: ["--listen", "127.0.0.1:0"] }).start();
    writeFiles(broker.dir, {
      "five.txt": "12345",
      ".cargo/config.toml": `build.build-dir = ${JSON.stringify(join(EXAMPLES, "checksum/target"))}`,
    });
    const sources = ["shelf", "sources", "checksum"].map((name) => [join(EXAMPLES, name)]);
    for (const source of [...sources, ["--mcp", "everything", "--", process.execPath, EVERYTHING, "stdio"]])
      expect(await broker.cli(["plugin", "add", ...source])).toMatchObject({ code: 0 });
    proto = (await broker.cli(["tools", "--proto"])).stdout;
    env = {
      ...process.env,
      TENON_ADDRESS: (await broker.admin.getStatus({})).listenAddress,
      TENON_TOKEN: (await broker.stub(TokenService).createToken({ name: "generated" })).value,
    };
    await run(ROOT, "make", ".tools/python/installed.txt", ".tools/go/installed.txt");
  }, BUILD_TIMEOUT_MS);
  afterAll(() => broker.close());

  test("in Python calls the examples, a built-in tool and a mounted server", async () => {
    const cwd = project("python", { "tools.proto": proto, "client.py": client("client.py") });
    await protoc(cwd, "--python_out=.", "--grpc_python_out=.", "tools.proto");
    await expectCalls("Python", cwd, PYTHON, "client.py");
  });

  test("in Go does too", { timeout: BUILD_TIMEOUT_MS }, async () => {
    const cwd = project("go", {
      "tools.proto": proto,
      "main.go": client("main.go"),
      "go.mod": read("sdk-go/go.mod").replace("module tenon/sdk", "module tenon"),
      "go.sum": read("sdk-go/go.sum"),
    });
    const plugins = ["go", "go-grpc"].flatMap((name) => [
      `--plugin=${join(ROOT, `.tools/go/protoc-gen-${name}`)}`,
      `--${name}_out=module=tenon:.`,
    ]);
    await protoc(cwd, ...plugins, "tools.proto");
    await run(cwd, "go", "vet", ".");
    await expectCalls("Go", cwd, "go", "run", ".");
  });

  test("in Java does too", { timeout: BUILD_TIMEOUT_MS }, async () => {
    // The SDK's build runs protoc on gen/, and has the libraries that the stubs need.
    const cwd = project("java", {
      "gen/tools.proto": proto,
      "src/main/java/Client.java": client("Client.java"),
      "pom.xml": read("sdk-java/pom.xml"),
    });
    await run(cwd, "mvn", "-q", "-B", "prepare-package");
    await expectCalls("Java", cwd, "java", "-cp", "target/classes:target/lib/*", "Client");
  });
});
