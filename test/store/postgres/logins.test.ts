import { expect, onTestFinished, test } from "vitest";
import { logIn, startHostedServer } from "../../plugins/mounts/hosted-server.js";
import { startBroker } from "../../support/broker.js";
import { createDatabase } from "../../support/postgres.js";

test("a login at one broker serves the others, and only one of them refreshes it", async () => {
  const server = await startHostedServer();
  onTestFinished(() => server.close());
  const options = {
    env: { TENON_DATABASE: createDatabase({ template: "template0" }) },
    files: { "plugins/docs/plugin.yaml": JSON.stringify({ mcp: { url: server.url } }) },
    config: { limits: { start_timeout: "100s", health_interval: "1h" } },
  };
  const brokers = [await startBroker(options), await startBroker(options)];
  expect(await brokers[1].plugin("docs")).toMatchObject({ state: "failed" });
  expect(await logIn(brokers[0], "docs")).toMatchObject({ code: 0 });
  await expect.poll(() => brokers[1].plugin("docs")).toMatchObject({ state: "active" });

  for (let round = 1; round <= 3; round++) {
    server.rejectTokens();
    await Promise.all(brokers.flatMap((broker) => Array.from({ length: 5 }, () => broker.call("docs.find"))));
    expect(server.state.grants).toEqual(["authorization_code", ...Array(round).fill("refresh_token")]);
  }
});
