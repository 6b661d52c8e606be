import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT, startBroker, TENON } from "../support/broker.js";
import { needs } from "../support/toolchains.js";

const README = readFileSync(join(ROOT, "README.md"), "utf8");

test("the README's grpcurl and curl commands call its plugin", needs("grpcurl", "curl"), async () => {
  const [, plugin] = /^```js\n(.*?)^```/ms.exec(README);
  const files = { "plugins/books_plugin.js": plugin };
  const broker = await startBroker({ files, args: ["--http-listen", "127.0.0.1:0"] });
  const { httpUrl } = await broker.admin.getStatus({});
  const bin = join(broker.dir, "bin");
  mkdirSync(bin);
  symlinkSync(TENON, join(bin, "tenon"));

  // In the scratch folder, where there is no proto file to read.
  const options = { cwd: broker.dir, env: { ...broker.env, PATH: bin + delimiter + broker.env.PATH } };
  const run = async (command: string) => (await promisify(execFile)("sh", ["-c", command], options)).stdout;
  const commandFor = (start: string) =>
    README.split("\n")
      .find((line) => line.startsWith(start))
      .replace("http://127.0.0.1:7400", httpUrl);

  for (const [program, title] of [
    ["grpcurl ", "Middlemarch"],
    ["curl ", "Emma"],
  ]) {
    const { memory: id } = JSON.parse(await run(commandFor(program)));
    expect((await broker.memory.getMemory({ id })).memory.record.kind.value.objective).toBe(`Read ${title}`);
  }
  expect(await run(`${commandFor("tenon tools --proto")}\ncat books.proto`)).toContain("rpc Finish(");

  const grpcurl = 'grpcurl -plaintext "$(tenon address)"';
  expect(await run(`${grpcurl} describe`)).toContain("// Record a finished book");
  expect(JSON.parse(await run(`${grpcurl} tenon.v1.ToolService/ListTools`)).tools).toMatchObject([
    { id: "books.finish" },
  ]);
  await expect(run(`${grpcurl} tenon.tools.Books/Finish`)).rejects.toThrow(
    "Message: Bad input for books.finish",
  );
});
