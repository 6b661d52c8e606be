import { expect, onTestFinished, test } from "vitest";
import { QueuePool } from "../../../broker/store/postgres/queue-pool.js";
import { createDatabase } from "../../support/postgres.js";

test("a second release neither throws nor frees the connection of its next user", async () => {
  const pool = new QueuePool({ connectionString: createDatabase(), max: 1 });
  onTestFinished(() => pool.end());
  const release = await new Promise((resolve) => pool.connect((_error, _client, done) => resolve(done)));
  release();
  const next = await pool.connect();
  release();
  expect(pool.idleCount).toBe(0);
  next.release();
  expect((await pool.query("select 1 as n")).rows).toEqual([{ n: 1 }]);
});
