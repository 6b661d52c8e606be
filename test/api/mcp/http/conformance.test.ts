import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, TestBroker } from "../../../support/broker.js";
import { NEWER_NODE, needs } from "../../../support/toolchains.js";
import { TOOLS } from "./conformance_server.js";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const command = [process.execPath, join(import.meta.dirname, "conformance_server.js")];

const IN_BOTH = [
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-audio",
  "tools-call-embedded-resource",
  "tools-call-mixed-content",
  "tools-call-error",
  "tools-call-with-progress",
  "json-schema-2020-12",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
  "resources-list",
  "resources-read-text",
  "resources-read-binary",
  "resources-templates-read",
  "prompts-list",
  "prompts-get-simple",
  "prompts-get-with-args",
  "prompts-get-embedded-resource",
  "prompts-get-with-image",
  "completion-complete",
];

/** docs/guides/mcp.md says why the other scenarios, and the checks below, do not apply. */
const SCENARIOS = {
  "2025-11-25": [
    ...IN_BOTH,
    "server-initialize",
    "server-session-lifecycle",
    "ping",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
  ],
  "2026-07-28": [
    ...IN_BOTH,
    "server-stateless",
    "http-header-validation",
    "http-custom-header-server-validation",
    "sep-2164-resource-not-found",
    "caching",
    ...[
      "basic-elicitation",
      "request-state",
      "multi-round",
      "missing-input-response",
      "non-tool-request",
      "result-type",
      "unsupported-methods",
      "tampered-state",
      "ignore-extra-params",
      "validate-input",
    ].map((name) => `input-required-result-${name}`),
  ],
};

const CHECKS_THAT_DO_NOT_APPLY = [
  "sep-2575-missing-capability-http-400",
  "sep-2575-server-rejects-undeclared-capability",
];

describe.each(Object.entries(SCENARIOS))(
  "conformance to %s, through a mount",
  needs("node22"),
  (revision, names) => {
    let broker: TestBroker;

    // One run of all scenarios is much quicker than a process for each.
    beforeAll(async () => {
      const tools = Object.keys(TOOLS);
      broker = await new TestBroker({
        args: ["--mcp-listen", "127.0.0.1:0", "--mcp-anonymous"],
        files: { "plugins/conformance/plugin.yaml": JSON.stringify({ mcp: { command } }) },
        config: {
          limits: { start_timeout: "100s" },
          aliases: Object.fromEntries(tools.map((name) => [`conformance.${name}`, name])),
        },
      }).start();
      const { mcpUrl } = await broker.admin.getStatus({});
      const args = [
        "server",
        "--url",
        `${mcpUrl}?schemas=nested`,
        "--suite",
        "all",
        "--spec-version",
        revision,
        "-o",
        broker.dir,
      ];
      await new Promise((done) => execFile(NEWER_NODE, [SUITE, ...args], done));
    });
    afterAll(() => broker.close());

    test.each(names)("%s", (name) => {
      const folder = readdirSync(broker.dir).find((entry) =>
        new RegExp(`^server-${name}-\\d{4}-`).test(entry),
      );
      const checks = JSON.parse(readFileSync(join(broker.dir, folder, "checks.json"), "utf8"));
      const faults = checks
        .filter(({ id, status }) => /FAILURE|WARNING/.test(status) && !CHECKS_THAT_DO_NOT_APPLY.includes(id))
        .map(({ id, errorMessage }) => `${id}: ${errorMessage}`);
      expect(faults).toEqual([]);
      expect(checks.map(({ status }) => status)).toContain("SUCCESS");
    });
  },
);
