// The Python SDK against the official MCP Python SDK, in an environment that holds both.
import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { missingTools } from "../../../scripts/toolchains.js";

const root = resolve(import.meta.dirname, "../../..");
const environment = join(root, ".tools/bench-python");
const python = join(environment, "bin/python");

function run(program: string, ...args: string[]): void {
  const env = { ...process.env, TENON_BIN: join(root, "bin/tenon.js") };
  execFileSync(program, args, { cwd: join(root, "test/bench/python"), env, stdio: "inherit" });
}

const missing = missingTools("python3");
if (missing) console.log(`Skipping the python suite, which needs ${missing}: not installed.`);
else {
  run("python3", "-m", "venv", environment);
  run(python, "-m", "pip", "install", "--quiet", "-r", "requirements.txt", "-e", join(root, "sdk-py"));
  run(python, "compare.py");
}
