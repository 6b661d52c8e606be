// Runs each release's own conformance suite, with its three SDKs as clients and as plugins, against today's daemon.
import { afterAll, beforeAll, describe, expect, vi } from "vitest";
import { importFrom, RELEASES, TODAYS_COMMAND } from "./releases.js";

interface TestBroker {
  start(options?: { launcher: string[] }): Promise<unknown>;
}

/** It is given `node RELEASED_COMMAND serve ...`, and runs today's command in place of the release's. */
const SERVE_TODAY = ["sh", "-c", 'node=$1; shift 2; exec "$node" "$0" "$@"', TODAYS_COMMAND];

for (const release of RELEASES) {
  describe(`the SDKs of ${release.version}`, async () => {
    const support = await importFrom<{ TestBroker: { prototype: TestBroker } }>(
      release,
      "test/support/broker.ts",
    );
    const { prototype } = support.TestBroker;
    const { start } = prototype;
    const startToday = vi.fn(function (this: TestBroker) {
      return start.call(this, { launcher: SERVE_TODAY });
    });

    beforeAll(() => {
      prototype.start = startToday;
    });
    // Otherwise the suite started its daemons in another way, and has tested the release against itself.
    afterAll(() => void expect(startToday).toHaveBeenCalled());

    await importFrom(release, "test/conformance/conformance.test.ts");
  });
}
