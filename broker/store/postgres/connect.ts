import knex, { type Knex } from "knex";
import pg from "pg";

const CONNECT_TIMEOUT_MS = 3000;
/** The queries are short and written for their indexes. By default, a search for one rare word scans all documents. */
const PLANNER_SETTINGS = "set_config('jit', 'off', false), set_config('random_page_cost', '1.1', false)";

/** For every connection that Tenon makes. */
export function connectionConfig(url: string): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  // As SQLite gives them. Tenon stores no integer that a number cannot hold.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  return {
    connectionString: url,
    fallback_application_name: "tenon",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    types,
  };
}

export function connect(
  url: string,
  connections: number,
  stream?: pg.ClientConfig["stream"],
  onOpen?: (processId: number) => void,
): Knex {
  return knex({
    client: "pg",
    connection: { ...connectionConfig(url), stream } as Knex.PgConnectionConfig,
    // Keeps what users wrote out of error messages.
    compileSqlOnError: false,
    // Every failure is thrown as well, and knex would print it on stdout.
    log: { warn() {}, error() {} },
    pool: {
      min: 0,
      max: connections,
      afterCreate(client: pg.Client, done: (error?: Error) => void) {
        client.query(`select pg_backend_pid() as id, ${PLANNER_SETTINGS}`).then(({ rows }) => {
          onOpen?.(rows[0].id);
          done();
        }, done);
      },
    },
  });
}
