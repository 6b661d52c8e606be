import { defineConfig } from "vite";

export default defineConfig({
  base: "/console/",
  // The daemon puts a new nonce in its place each time that it sends the page.
  html: { cspNonce: "TENON_CSP_NONCE" },
  resolve: { alias: { "node:util": "/src/api/inspect.ts" } },
  logLevel: "warn",
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // A browser test holds the first screen to its size.
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      checks: { pluginTimings: false },
      // Libraries mark their files "use client", which means something only to a server that renders React.
      onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning),
    },
  },
});
