import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { databaseUrlFault } from "../../../broker/base/config/formats.js";
import { openPostgres } from "../../../broker/store/postgres/engine.js";
import { inspectPostgres } from "../../../broker/store/postgres/inspect.js";
import { startBroker } from "../../support/broker.js";
import { freePort } from "../../support/free-port.js";
import { createDatabase, dumpOf, SERVERS_PATH, TestPostgres } from "../../support/postgres.js";
import { startLink } from "./database-link.js";

async function isEncrypted(url: string) {
  const engine = await openPostgres(url, () => {});
  const sql = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
  return (await engine.snapshot((db) => db.raw(sql)).finally(() => engine.close())).rows[0].ssl;
}

describe("a server with a self-signed certificate", () => {
  let server: TestPostgres;
  let port: number;
  const file = (name) => join(server.dir, name);
  const urlOf = (options = "", user = "tenon", host = "127.0.0.1") =>
    `postgres://${user}@${host}:${port}/postgres${options.replaceAll("$DIR", server.dir)}`;

  beforeAll(async () => {
    server = new TestPostgres();
    port = await freePort();
    for (const name of ["server", "other"]) {
      const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}
        -addext subjectAltName=IP:127.0.0.1 -keyout ${name}.key -out ${name}.crt`;
      execFileSync("openssl", args.split(/\s+/), {
        cwd: server.dir,
        env: { PATH: SERVERS_PATH },
        stdio: "pipe",
      });
    }
    const rules = [
      "host all tenon 127.0.0.1/32 trust",
      "hostnossl all clear 127.0.0.1/32 trust",
      "hostssl all secure 127.0.0.1/32 scram-sha-256",
    ];
    writeFileSync(file("data/pg_hba.conf"), rules.join("\n"));
    const tls = ["ssl=on", `ssl_cert_file=${file("server.crt")}`, `ssl_key_file=${file("server.key")}`];
    await server.start("listen_addresses=127.0.0.1", `port=${port}`, "fsync=off", ...tls);
    const client = new pg.Client(urlOf());
    await client.connect();
    await client.query(
      "create role clear login superuser; create role secure login superuser password 'sesame'",
    );
    await client.end();
  });
  afterAll(() => server.close());

  test.each([
    ["", "tenon", true],
    ["?application_name=x", "secure:sesame", true],
    ["", "clear", false],
    ["?sslmode=disable", "tenon", false],
    ["?sslmode=verify-full&sslrootcert=$DIR/server.crt", "tenon", true],
    ["?sslmode=require&sslrootcert=$DIR/server.crt", "tenon", true],
  ])("%j as %s serves Tenon and pg_dump, encrypted: %s", async (options, user, encrypted) => {
    expect(await isEncrypted(urlOf(options, user))).toBe(encrypted);
    expect(dumpOf(urlOf(options, user))).toContain("CREATE TABLE");
  });

  test.each([
    ["?sslmode=require", "self-signed certificate", "sslmode=verify-full&sslrootcert=FILE"],
    ["?sslmode=prefer", "self-signed certificate", "sslrootcert=FILE"],
    ["?sslrootcert=system", "self-signed certificate", "sslrootcert=FILE"],
    ["?sslmode=verify-ca&sslrootcert=$DIR/other.crt", "self-signed certificate", "sslrootcert=FILE"],
    [
      "?sslrootcert=$DIR/server.crt&host=localhost",
      "altnames",
      "a host name that the server's certificate has",
    ],
    ["?sslrootcert=$DIR/absent.crt", "absent.crt", "Correct the file"],
    ["?sslmode=disable&user=secure", "no encryption", "sslmode=verify-full"],
  ])("%s fails with its cause and a fix", async (options, cause, fix) => {
    const { reason, message } = await isEncrypted(urlOf(options)).catch((error) => error);
    expect(reason).toBe("DATABASE_UNAVAILABLE");
    for (const words of [cause, fix]) expect(message).toContain(words);
    const [finding, ...others] = await inspectPostgres(urlOf(options));
    expect([finding.status, others]).toEqual(["fault", []]);
    expect(finding.message).toContain(cause);
    expect(JSON.stringify(finding).split(fix)).toHaveLength(2);
    expect(JSON.stringify(finding)).not.toContain("password");
  });

  test("a wrong password is called that, and PGSSLMODE is not weakened", async () => {
    await expect(isEncrypted(urlOf("", "secure:wrong"))).rejects.toThrow("password authentication failed");
    vi.stubEnv("PGSSLMODE", "require");
    await expect(isEncrypted(urlOf())).rejects.toThrow("self-signed certificate");
  });
});

test("a server without TLS is used in the clear, unless the URL asks for TLS", async () => {
  const link = await startLink(createDatabase());
  try {
    expect(await isEncrypted(link.url)).toBe(false);
    await expect(isEncrypted(`${link.url}?sslmode=require`)).rejects.toThrow(
      /not support SSL.*sslmode=disable/,
    );
  } finally {
    link.close();
  }
});

test("a URL with a user and no host names a socket, as it does for pg_dump", async () => {
  const url = createDatabase({ name: "hostless" }).replace("@localhost/", "@/");
  const broker = await startBroker({ env: { TENON_DATABASE: url } });
  expect((await broker.admin.getStatus({})).database).toBe("postgres://localhost/hostless");
  expect(dumpOf(url)).toContain("CREATE TABLE");
  expect(await isEncrypted(url.replace("@/", "@:5432/"))).toBe(false);
  expect(databaseUrlFault("postgres://tenon:pa@/ss@db/tenon")).toContain("percent-encoded");
});
