import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { snippetOf } from "../../../console/src/screens/tools/snippets.js";
import { parseJson, stringifyJson } from "../../../console/src/text/json.js";
import { ROOT, TENON, TestBroker, writeFiles } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { needs } from "../../support/toolchains.js";

const TRICKY = [
  ..."'\"\\$`!*?;&|<>(){}#%@~ \n\r\t\0/u\u202e\u2028\u00a0😀\u{e0041}",
  "\ud800",
  "$(id)",
  "true",
  "JSON",
];
const text = fc.string({ unit: fc.constantFrom(...TRICKY) });
const INPUTS = [
  ...fc
    .sample(fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 }))), { seed: 1, numRuns: 100 })
    .map((value) => JSON.stringify(value, null, 1)),
  '{"a": [9007199254740993, 1.10]}',
  '{"__proto__": {"a": 1}}',
  String.raw`{"a": "\/ \ud83d\ude00"}`,
];
const canonical = (json) => stringifyJson(parseJson(json));
const snippets = (format) => INPUTS.map((inputJson) => snippetOf(format, { tool: "a.b", inputJson }));
const lines = (program, args, input) =>
  execFileSync(program, args, { input, encoding: "utf8" }).split("\n").slice(0, -1);

test("a shell passes any input on as one argument with the same value", () => {
  const script = ["tenon() { printf '%s\\n' \"$4\"; }", ...snippets("command")].join("\n");
  expect(lines("sh", [], script).map(canonical)).toEqual(INPUTS.map(canonical));
});

test("JavaScript reads any input as the same value", async () => {
  const client = { call: (_, input) => JSON.stringify(input), callJson: (_, json) => json };
  const AsyncFunction = (async () => {}).constructor;
  const sent = [];
  for (const code of snippets("typescript"))
    await new AsyncFunction("connect", "console", code.replace(/^import.*/, ""))(() => client, {
      log: (json) => sent.push(json),
    });
  expect(sent.map(canonical)).toEqual(INPUTS.map(canonical));
});

test("so does Python", needs("python3"), () => {
  const client = [
    "import contextlib, json, types",
    "def Client(): return contextlib.nullcontext(types.SimpleNamespace(call=lambda _, value: json.dumps(value), call_json=lambda _, text: text))",
  ];
  const script = [...client, ...snippets("python").map((code) => code.replace(/^from.*/, ""))].join("\n");
  const read = lines("python3", ["-X", "utf8", "-"], script);
  expect(read.map((json) => JSON.parse(json))).toEqual(INPUTS.map((json) => JSON.parse(json)));
  expect(read.join()).toContain("[9007199254740993,1.10]");
});

test("what is no JSON object cannot be copied, and nothing stands for an empty one", () => {
  const command = (inputJson) => snippetOf("command", { tool: "a.b", inputJson });
  expect(["{", "@file", "[]", " "].map(command)).toEqual([
    undefined,
    undefined,
    undefined,
    "tenon call a.b --input '{}'",
  ]);
});

describe("pasted into a shell, against a daemon", () => {
  const ODD = `
    plugin.tools = { echo: (_, { inputJson, context }) => ({ inputJson, stack: context.stackId }) };
    plugin.definitions.echo = { namespace: "-odd" };
  `;
  const broker = new TestBroker({ files: rawPlugin("odd", ODD), args: ["--http-listen", "127.0.0.1:0"] });
  let env: NodeJS.ProcessEnv;
  beforeAll(async () => {
    await broker.start();
    await broker.stub(StackService).createStack({ id: "spring" });
    const { value } = await broker.stub(TokenService).createToken({ name: "pasted" });
    env = {
      ...broker.env,
      TOKEN: value,
      TENON_URL: (await broker.admin.getStatus({})).httpUrl,
      no_proxy: "*",
    };
    mkdirSync(join(broker.dir, "node_modules"));
    symlinkSync(join(ROOT, "sdk-ts"), join(broker.dir, "node_modules/tenon-sdk"));
  });
  afterAll(() => broker.close());

  const short = `{"n": 9007199254740993, "text": ${JSON.stringify(TRICKY.join(""))}}`;
  // This one is too long for an argument.
  const long = `{"n": 9007199254740993, "text": ${JSON.stringify(`${TRICKY.join("")}\nJSON\n`.repeat(2000))}}`;
  const check = async (format, inputs, unwrap = (stdout) => stdout) => {
    for (const inputJson of inputs) {
      const snippet = snippetOf(format, { tool: "-odd.echo", inputJson, stackId: "spring" });
      const isCode = format === "typescript";
      writeFiles(broker.dir, {
        "pasted.mjs": snippet,
        "pasted.sh": `tenon() { "${process.execPath}" "${TENON}" "$@"; }\n${snippet}\n`,
      });
      const [program, file] = isCode ? [process.execPath, "pasted.mjs"] : ["sh", "pasted.sh"];
      const { stdout } = await promisify(execFile)(program, [file], { env, cwd: broker.dir });
      const got = JSON.parse(unwrap(stdout));
      expect([got.stack, canonical(got.inputJson) === canonical(inputJson)]).toEqual(["spring", true]);
    }
  };

  test("the command makes the call", () => check("command", [short, long]));
  test("the TypeScript does", () => check("typescript", [short]));
  test("curl does", needs("curl"), () => check("curl", [short, long]));
  test("grpcurl does", needs("grpcurl"), () =>
    check("grpcurl", [short, long], (stdout) => JSON.parse(stdout).outputJson),
  );
});
