import { defineConfig } from "vitest/config";

export default defineConfig({
  // The Node host lends the SDK to a plugin in the same way.
  resolve: { alias: { "tenon-sdk": `${import.meta.dirname}/sdk-ts/dist/index.js` } },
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
