import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import { lacks } from "./test/support/toolchains.js";

function project(test: TestProjectInlineConfiguration["test"]): TestProjectInlineConfiguration {
  return {
    // The Node host lends the SDK to a plugin in the same way.
    resolve: { alias: { "tenon-sdk": `${import.meta.dirname}/sdk-ts/dist/index.js` } },
    test: {
      tags: [
        { name: "toolchain", description: "Runs a program besides Node, and so is in `make test-all`." },
        {
          name: "endurance",
          description: "Kills or floods a daemon over and over, and so is in `make test-all`.",
        },
      ],
      // A worker loads the daemon's code once, and not once for each file.
      isolate: false,
      unstubEnvs: true,
      // Many tests start real processes, on machines that may be small and busy.
      testTimeout: 60_000,
      hookTimeout: 120_000,
      expect: { poll: { timeout: 30_000, interval: 25 } },
      server: { deps: { external: [/sdk-ts\/dist\//] } },
      ...test,
      // For the daemons in the tests' own process, and those that the SDKs' test helpers start.
      env: { TENON_NO_BUILTINS: "1", ...test?.env },
    },
  };
}

const sqlite = project({
  name: "sqlite",
  include: ["test/**/*.test.ts"],
  exclude: ["test/store/postgres/**"],
});

/** The tests of all that is stored run again on PostgreSQL, beside those that need it. */
const postgres = project({
  name: "postgres",
  include: [
    "test/{store,jobs,policy/{trust,routes,events,secrets,approvals},knowledge/{memory,graph,search,import}}/**/*.test.ts",
    "test/{knowledge/archive/archive,policy/{audit/audit,audit/bounds,access/tokens},api/faults/rpc-inputs,api/console/sessions}.test.ts",
    "test/{tools/call-stats,api/browsing}.test.ts",
  ],
  env: { TEST_POSTGRES_DIR: join(tmpdir(), `tenon-pg-${randomBytes(4).toString("hex")}`) },
  globalSetup: "test/support/postgres-setup.ts",
});

/** Their names keep them out of the other projects. */
const browser = project({ name: "console", include: ["test/console/**/*.browser.ts"], testTimeout: 120_000 });

export default defineConfig({
  test: {
    projects: lacks("postgres") ? [sqlite, browser] : [sqlite, postgres, browser],
    globalSetup: "test/support/scratch-setup.ts",
    maxWorkers: 3,
  },
});
