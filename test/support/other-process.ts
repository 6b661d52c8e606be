import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WRITE_LOCK } from "../../broker/store/postgres/locks.js";
import { isPostgresUrl } from "../../broker/store/postgres/url.js";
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

export function holdWriteLock(database: string) {
  if (isPostgresUrl(database)) {
    return otherProcess(`
      import pg from "pg";
      const client = new pg.Client(${JSON.stringify(database)});
      await client.connect();
      await client.query("select pg_advisory_lock(${WRITE_LOCK})");
    `);
  }
  return otherProcess(`
    import sqlite3 from "sqlite3";
    globalThis.db = new sqlite3.Database(${JSON.stringify(database)});
    await new Promise((resolve, reject) => db.exec("BEGIN IMMEDIATE", (error) => error ? reject(error) : resolve()));
  `);
}
