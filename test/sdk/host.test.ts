import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Code } from "#sdk";
import { ROOT } from "../support/broker.js";
import { execute, launch } from "./stand-in.js";

const IMPORTS = 'import { definePlugin, tool } from "tenon-sdk"; import { z } from "zod";';
const REQUIRES = 'const { definePlugin, tool } = require("tenon-sdk"); const { z } = require("zod");';
const PLUGIN = `definePlugin({ name: "p", version: "1.0.0", tools: {
  token: tool({ input: z.object({}), run: () => process.env.TENON_TOKEN ?? "gone" }) } })`;
const SDK = join(ROOT, "sdk-ts/dist/index.js");

test.each([
  ["an ES module saved on Windows", { "p.js": `\uFEFF${IMPORTS}\r\nexport default ${PLUGIN}\r\n` }],
  ["CommonJS", { "p.js": `${REQUIRES} module.exports = ${PLUGIN}` }],
  ["lone TypeScript", { "p.ts": `${IMPORTS} const n: number = await 1; export default ${PLUGIN}` }],
  [
    "TypeScript in a CommonJS package",
    { "p.ts": `${IMPORTS} export default ${PLUGIN}`, "package.json": "{}" },
  ],
])("serves %s with nothing installed", async (_, files) => {
  const plugin = await launch(files);
  await plugin.activate();
  await plugin.send(execute(2, "token"));
  expect((await plugin.answer(2)).value).toBe('{"result":"gone"}');
});

test("a plugin runs where code cannot be made from strings", async () => {
  const env = { NODE_OPTIONS: "--disallow-code-generation-from-strings" };
  const plugin = await launch({ "p.js": `${IMPORTS} export default ${PLUGIN}` }, { env });
  await plugin.activate();
  await plugin.send(execute(2, "token"));
  expect((await plugin.answer(2)).value).toBe('{"result":"gone"}');
});

test("servePlugin serves a plugin with no host", async () => {
  const source = `import { definePlugin, servePlugin, tool } from "${SDK}";
    await servePlugin(${PLUGIN.replace("z.object({})", "{}")});`;
  const plugin = await launch({ "p.mjs": source }, { hosted: false });
  await plugin.activate();
  await plugin.send(execute(2, "token"));
  expect((await plugin.answer(2)).value).toBe('{"result":"gone"}');
});

test("a plugin's own SDK and zod come first, and its errors keep their codes", async () => {
  const dist = join(ROOT, "sdk-ts/dist");
  const resolved = (source) =>
    source.replace(/from "((?:@|lossless)[^"]+)"/g, (_, name) => `from "${import.meta.resolve(name)}"`);
  const copy = readdirSync(dist, { recursive: true })
    .filter((file) => file.endsWith(".js"))
    .map((file) => [`node_modules/tenon-sdk/${file}`, resolved(readFileSync(join(dist, file), "utf8"))]);
  const plugin = await launch({
    "p.mjs": `import { Code, definePlugin, TenonError, tool } from "tenon-sdk"; import zod from "zod";
      export default definePlugin({ name: "p", version: "1.0.0", tools: { fail: tool({
        run() { throw new TenonError(Code.NotFound, zod + " " + new Error().stack); } }) } });`,
    "node_modules/zod/index.js": 'module.exports = "own zod";',
    "node_modules/tenon-sdk/package.json": '{ "type": "module", "exports": "./index.js" }',
    ...Object.fromEntries(copy),
  });
  await plugin.activate();
  await plugin.send(execute(2, "fail"));
  const { code, message } = (await plugin.answer(2)).value;
  expect(code).toBe(Code.NotFound);
  expect(message).toMatch(/^own zod .*node_modules\/tenon-sdk\/plugin/s);
});

test.each([
  ["p.js", "export const plugin = 1;", /p\.js: it has no default export/],
  ["p.js", "export default { name: 'p' };", /default export is not a plugin.*definePlugin/],
  ["p.js", 'import "node:fs";\nconst = 3;', /p\.js:2\nconst = 3/],
  ["p.ts", 'import "node:fs";\nconst = 3;', /p\.ts:2:6/],
  ["p.js", 'import "absent-library";', /Cannot find package 'absent-library'/],
  ["p.js", `${IMPORTS} export default definePlugin({ name: "p" });`, /needs a version/],
])("%s holding %j ends with a message that names the cause", async (name, source, message) => {
  const plugin = await launch({ [name]: source });
  expect(await plugin.exited).toBe(1);
  expect(plugin.log()).toMatch(message);
});
