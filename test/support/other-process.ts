import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { ROOT } from "./broker.js";

/** Runs a module in another process until it prints something. It ends with the test, or when asked. */
export async function otherProcess(source: string) {
  const script = `${source}; console.log("ready"); process.stdin.resume();`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", script], {
    cwd: ROOT,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  await Promise.race([
    once(child.stdout, "data"),
    exited.then(() => Promise.reject(new Error("The other process exited"))),
  ]);
  return { kill };
}

export function holdWriteLock(databaseFile: string) {
  return otherProcess(`
    import sqlite3 from "sqlite3";
    globalThis.db = new sqlite3.Database(${JSON.stringify(databaseFile)});
    await new Promise((resolve, reject) => db.exec("BEGIN IMMEDIATE", (error) => error ? reject(error) : resolve()));
  `);
}
