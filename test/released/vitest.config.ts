import { defineConfig } from "vitest/config";

/** The first run compiles the release's Go and Rust programs, and installs its Python libraries. */
const FIRST_BUILD_MS = 1_200_000;

export default defineConfig({
  test: {
    include: ["test/released/*.check.ts"],
    globalSetup: "test/released/build.ts",
    testTimeout: 60_000,
    hookTimeout: FIRST_BUILD_MS,
    maxWorkers: 2,
    server: { deps: { external: [/sdk-ts\/dist\//] } },
  },
});
