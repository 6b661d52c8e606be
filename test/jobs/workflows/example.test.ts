import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, startBroker } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";

const EXAMPLES = join(ROOT, "plugins/examples");

test("the review example runs through plugins in two languages", {
  ...needs("python3"),
  timeout: 240_000,
}, async () => {
  const broker = await startBroker({ builtins: true });
  for (const name of ["shelf", "sources"]) {
    expect(await broker.cli(["plugin", "add", join(EXAMPLES, name)])).toMatchObject({ code: 0 });
  }
  const review = "Emma is a comedy about matchmaking.";
  const input = JSON.stringify({
    title: "Emma",
    reviewer: "reviews.example",
    topic: "matchmaking",
    review,
  });
  const ran = await broker.cli(["workflow", "run", join(EXAMPLES, "review.yaml"), "--input", input]);
  expect(ran.code, ran.stderr).toBe(0);
  expect(JSON.parse(ran.stdout)).toEqual({
    passages: [review],
    shelved: "Emma",
    memory: expect.any(String),
  });

  const { stdout: memories } = await broker.cli(["memory", "search", "Emma"]);
  expect(memories).toContain("Passages on matchmaking in the review of Emma: 1");
  expect(memories).toContain("plugin:shelf");
  expect(memories).toContain("plugin:sources");
});
