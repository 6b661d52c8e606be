import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { lacks } from "./test/support/toolchains.js";

const sqlite = {
  extends: true,
  test: { name: "sqlite", include: ["test/**/*.test.ts"], exclude: ["test/store/postgres/**"] },
} as const;

/** The tests of all that is stored run again on PostgreSQL, beside those that need it. */
const postgres = {
  extends: true,
  test: {
    name: "postgres",
    include: [
      "test/{store,jobs,policy/trust,knowledge/{memory,graph,search,import}}/**/*.test.ts",
      "test/{knowledge/archive/archive,policy/{audit/audit,audit/bounds,access/tokens},api/faults/rpc-inputs}.test.ts",
    ],
    env: { TEST_POSTGRES_DIR: join(tmpdir(), `tenon-pg-${randomBytes(4).toString("hex")}`) },
    globalSetup: "test/support/postgres-setup.ts",
  },
} as const;

export default defineConfig({
  // The Node host lends the SDK to a plugin in the same way.
  resolve: { alias: { "tenon-sdk": `${import.meta.dirname}/sdk-ts/dist/index.js` } },
  test: {
    projects: lacks("postgres") ? [sqlite] : [sqlite, postgres],
    // Nearly every test starts real processes, on machines that may be small and busy.
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // For the daemons that the SDKs' own test helpers start.
    env: { TENON_NO_BUILTINS: "1" },
    maxWorkers: 3,
    // The report marks a test that needed this. Outside CI there is no second try.
    retry: process.env.CI ? 1 : 0,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    server: { deps: { external: [/sdk-ts\/dist\//] } },
  },
});
