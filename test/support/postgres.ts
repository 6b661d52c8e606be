import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";

/** .ci/run installs PostgreSQL and nginx here. */
export const SERVERS_PATH =
  join(import.meta.dirname, "../../.tools/servers/bin") + delimiter + process.env.PATH;
const env = { PATH: SERVERS_PATH };

/** True in the "postgres" project of vitest.config.ts, which runs the same tests on the other database. */
export const ON_POSTGRES = Boolean(process.env.TEST_POSTGRES_DIR);

/** PostgreSQL refuses to run as root, so root takes another id in a user namespace. */
function unprivileged(...command: string[]): [string, string[]] {
  const prefix = process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : [];
  const [program, ...args] = [...prefix, ...command];
  return [program, args];
}

function databaseUrl(dir: string, name: string) {
  return `postgres://tenon@localhost/${name}?host=${dir}`;
}

/** Gives the URL of a new database, by default on the project's server and with Tenon's tables in it. */
export function createDatabase({
  dir = process.env.TEST_POSTGRES_DIR,
  template = "migrated",
  name = randomUUID(),
} = {}) {
  execFileSync("createdb", ["--host", dir, "--username=tenon", "--template", template, name], { env });
  return databaseUrl(dir, name);
}

export function dumpOf(url: string) {
  return execFileSync("pg_dump", [url], { env, encoding: "utf8", maxBuffer: 2 ** 26 });
}

/** Leaves alone one that another broker still uses. */
export async function dropDatabase(url: string) {
  const client = new pg.Client(databaseUrl(process.env.TEST_POSTGRES_DIR, "postgres"));
  await client.connect();
  const name = new URL(url).pathname.slice(1);
  const { rowCount } = await client.query("select from pg_stat_activity where datname = $1", [name]);
  if (rowCount === 0) await client.query(`drop database if exists ${pg.escapeIdentifier(name)}`);
  await client.end();
}

/** A server of its own in a temporary folder. It listens only on a socket there. */
export class TestPostgres {
  readonly dir: string;
  #server;

  constructor(dir = mkdtempSync(join(tmpdir(), "tenon-pg-"))) {
    this.dir = dir;
    const options = [
      "--pgdata",
      join(dir, "data"),
      "--username=tenon",
      "--auth=trust",
      "--no-sync",
      "--encoding=UTF8",
    ];
    // A locale that orders text unlike SQLite, as most real servers' do.
    const locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"];
    execFileSync(...unprivileged("initdb", ...options, ...locale), { env, stdio: "pipe" });
  }

  async start(...settings: string[]) {
    const all = [
      "listen_addresses=",
      `unix_socket_directories=${this.dir}`,
      "max_connections=200",
      ...settings,
    ];
    const command = unprivileged(
      "postgres",
      "-D",
      join(this.dir, "data"),
      ...all.flatMap((each) => ["-c", each]),
    );
    this.#server = spawn(...command, { env, stdio: ["ignore", "ignore", "pipe"] });
    const lines = [];
    await new Promise((ready, fail) => {
      createInterface(this.#server.stderr).on("line", (line) => {
        if (lines.length < 50) lines.push(line);
        if (line.includes("ready to accept connections")) ready(undefined);
      });
      this.#server.on("close", () => fail(new Error(`PostgreSQL exited:\n${lines.join("\n")}`)));
    });
    return this;
  }

  /** SIGINT is PostgreSQL's fast shutdown, and SIGQUIT is as abrupt as a crash. */
  async stop(signal: NodeJS.Signals = "SIGINT") {
    if (this.#server?.exitCode !== null || this.#server.signalCode !== null) return;
    this.#server.kill(signal);
    await once(this.#server, "exit");
  }

  async close() {
    await this.stop("SIGQUIT");
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }
}
