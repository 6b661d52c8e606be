import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Nearly every test starts real processes, on machines that may be small and busy.
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // For the daemons that the SDKs' own test helpers start.
    env: { TENON_NO_BUILTINS: "1" },
    maxWorkers: 3,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    server: { deps: { external: [/sdk-ts\/dist\//] } },
  },
});
