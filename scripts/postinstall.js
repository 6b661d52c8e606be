// npm runs this after sqlite3's own install script, which never tries the binary that it downloads. That binary
// needs a newer C library than many systems have.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";

function findSqlite3() {
  try {
    return dirname(createRequire(import.meta.url).resolve("sqlite3/package.json"));
  } catch {
    return undefined;
  }
}

/** Returns undefined if it loads. It is tried in another process, since a bad binary may crash the one that loads it. */
function loadFailure(dir) {
  const script = `try { new (require(process.argv[1]).Database)(":memory:").close(); }
    catch (error) { console.error(error.message.split("\\n")[0]); process.exitCode = 1; }`;
  const { status, signal, stderr } = spawnSync(process.execPath, ["-e", script, dir], { encoding: "utf8" });
  return status === 0 ? undefined : stderr?.trim() || `Node ended with ${signal ?? status}`;
}

/** npm puts its own node-gyp on the PATH. With the running Node's headers, it has nothing to download. */
function compile(dir) {
  const prefix = resolve(process.execPath, "../..");
  const headers = existsSync(join(prefix, "include/node/common.gypi")) && { npm_config_nodedir: prefix };
  const env = { JOBS: "max", ...headers, ...process.env };
  return spawnSync("node-gyp", ["rebuild"], { cwd: dir, env, stdio: ["ignore", 2, 2] }).status === 0;
}

const dir = findSqlite3();
// npm throws away the libraries of a git clone that it prepares, and runs this again in the real install.
const failure = dir && !("_PACOTE_NO_PREPARE_" in process.env) && loadFailure(dir);
if (failure) {
  console.error(
    `The binary of sqlite3 cannot be loaded: ${failure}\nCompiling one, which takes a few minutes.`,
  );
  const problem = compile(dir) ? loadFailure(dir) : "compiling it needs Python, make and a C++ compiler";
  if (problem) {
    console.error(`Tenon cannot run without sqlite3: ${problem}`);
    process.exitCode = 1;
  }
}
