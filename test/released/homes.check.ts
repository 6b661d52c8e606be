// A release fills a home and ends with work under way. Then today's daemon takes the home over.
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { startModelServer } from "../support/model-server.js";
import { createDatabase, TestPostgres } from "../support/postgres.js";
import { lacks } from "../support/toolchains.js";
import { Home } from "./home.js";
import { isAtLeast, RELEASES, type Release, TODAYS_COMMAND } from "./releases.js";
import { AT_REST, UNFINISHED } from "./stored/index.js";
import { type Database, HELD, type Kind, type Scene } from "./stored/kind.js";
import { SLOTS } from "./stored/operations.js";
import { emptyTables } from "./tables.js";

/** A stop and a crash leave unfinished work in different states. */
const ENDINGS = {
  stopped: (home: Home) => home.run(TODAYS_COMMAND, ["stop"]).then(() => home.stop()),
  killed: (home: Home) => home.stop("SIGKILL"),
};

const LACKING = new Set([...AT_REST, ...UNFINISHED].filter(({ needs }) => needs && lacks(...needs)));

for (const release of RELEASES) {
  for (const database of ["SQLite", "PostgreSQL"] as const) {
    describe.skipIf(database === "PostgreSQL" && lacks("postgres"))(
      `${release.version} on ${database}`,
      () => {
        let postgres: TestPostgres | undefined;
        beforeAll(async () => {
          if (database === "PostgreSQL") postgres = await new TestPostgres().start("fsync=off");
        });
        afterAll(() => postgres?.close());
        const newDatabase = () => postgres && createDatabase({ dir: postgres.dir, template: "template0" });

        for (const [ending, end] of Object.entries(ENDINGS)) {
          describe(ending, () => defineTests(release, database, newDatabase, end));
        }
      },
    );
  }
}

function defineTests(
  release: Release,
  database: Database,
  newDatabase: Scene["newDatabase"],
  end: (home: Home) => Promise<void>,
): void {
  const applies = ({ since, only = database }: Kind) => isAtLeast(release, since) && only === database;
  const [atRest, unfinished] = [AT_REST.filter(applies), UNFINISHED.filter(applies)];
  const installed = (kinds: Kind[]) => kinds.filter((kind) => !LACKING.has(kind));
  const kept = new Map<Kind, unknown>();
  const recorded = new Map<Kind, unknown>();
  const resumed = new AbortController();
  let scene: Scene;
  let leftEmpty: string[];

  const read = async (kind: Kind) => scene.home.client.plain(await kind.read?.(scene, kept.get(kind)));

  beforeAll(async () => {
    const [home, model] = await Promise.all([Home.of(release), startModelServer()]);
    scene = { home, model, newDatabase };
    const resumption = once(resumed.signal, "abort");
    model.respond = ({ body }) => (JSON.stringify(body).includes(HELD) ? { after: resumption } : undefined);
    const url = newDatabase();
    configure(scene, url);

    await home.start("released");
    for (const kind of installed(atRest)) kept.set(kind, await kind.fill(scene));
    for (const kind of installed(atRest)) recorded.set(kind, await read(kind));
    for (const kind of installed(unfinished)) kept.set(kind, await kind.fill(scene));
    leftEmpty = await emptyTables(url ?? join(home.root, "tenon.db"));
    await end(home);
    await home.start("today's");
  });

  afterAll(async () => {
    await scene?.home.close();
    await scene?.model.close();
  });

  // When this fails for a new release, that release stores something that test/released/stored lacks.
  test("the release has put rows in each of its tables", () => {
    // Only brokers that share a database note themselves in it.
    expect(leftEmpty).toEqual(database === "SQLite" ? ["brokers"] : []);
  });

  for (const kind of atRest.filter((each) => each.read)) {
    test.skipIf(LACKING.has(kind))(`today's daemon answers as the release did: ${kind.name}`, async () => {
      expect(await read(kind)).toMatchObject(recorded.get(kind) as object);
    });
  }

  describe("once the unfinished work may go on", () => {
    beforeAll(async () => {
      resumed.abort();
      await scene.home.call("probe.resume");
    });

    for (const kind of [...unfinished, ...atRest]) {
      for (const [title, run] of Object.entries(kind.tests ?? {})) {
        test.skipIf(LACKING.has(kind))(`${kind.name}: ${title}`, () => run(scene, kept.get(kind)));
      }
    }
  });
}

function configure({ home, model }: Scene, database: string | undefined): void {
  home.env.PROBE_SECRET = "in a variable";
  const secrets = {
    FROM_FILE: { file: home.write("secret", "in a file\n") },
    FROM_ENV: { env: "PROBE_SECRET" },
  };
  const config = {
    database,
    llm: model.config,
    settings: { locale: "en-GB" },
    limits: { max_running_operations: SLOTS, drain_timeout: "100ms", start_timeout: "2m" },
    rate_limits: { "client:*": { per_second: 1000, burst: 2000 } },
    aliases: { "probe.echo": "echo" },
    plugins: { probe: { secrets } },
  };
  home.write("home/config.yaml", `# The operator's own comment.\n${stringify(config)}`);
}
