import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { parse, stringify } from "yaml";
import { DEFAULT_CLIENT_PERMISSIONS } from "../../broker/base/names.js";
import { ROOT, type TestBroker } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { Driver } from "./driver.js";

/** Its one tool gives back a Payload, and fails any call that could not have had bytes both ways. */
const WIRE = `
  plugin.hello.acceptsBinary = true;
  plugin.hello.maxReceiveBytes = 2 ** 30;
  plugin.tools = { mirror: true };
  plugin.on.execute = ({ input, acceptsBinary }) => {
    if (!input || !acceptsBinary) throw { code: 9, message: "The call came as text, or accepts no binary values" };
    return { case: "result", value: input };
  };
`;

export function languages() {
  const files = readdirSync(import.meta.dirname, { recursive: true, encoding: "utf8" });
  return files.filter((file) => /^[^/]+\/sdk\.yaml$/.test(file)).map(dirname);
}

export function readSdk(language: string, out = "") {
  const dir = join(import.meta.dirname, language);
  const places = { root: ROOT, dir, out };
  const fill = (_key, value) =>
    typeof value === "string" ? value.replace(/\{(root|dir|out)\}/g, (_, name) => places[name]) : value;
  return { dir, ...parse(readFileSync(join(dir, "sdk.yaml"), "utf8"), fill) };
}

/** Builds a language's programs, starts the broker with its plugin, and gives its driver. */
export async function launch(language: string, broker: TestBroker) {
  const out = join(broker.dir, "out");
  mkdirSync(out);
  const { dir: cwd, build = [], plugin, driver, env } = readSdk(language, out);
  const options = { cwd, env: { ...broker.env, ...env } };
  for (const [command, ...args] of build) await promisify(execFile)(command, args, options);
  const manifest = { name: "reference", permissions: DEFAULT_CLIENT_PERMISSIONS, env, ...plugin };
  broker.write({ "plugins/reference/plugin.yaml": stringify(manifest), ...rawPlugin("wire", WIRE) });
  await broker.start();
  for await (const _ of broker.admin.loadPlugin({ name: "reference" }));
  return new Driver(driver, options);
}
