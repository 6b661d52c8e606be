import { defineConfig } from "vitest/config";

const INSTALL_MS = 900_000;

export default defineConfig({
  test: { include: ["test/install/*.check.ts"], testTimeout: INSTALL_MS, hookTimeout: INSTALL_MS },
});
