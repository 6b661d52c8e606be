import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.js";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/models/real/*.check.ts"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
