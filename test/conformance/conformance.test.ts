import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { StackService } from "#gen/stacks";
import { TestBroker } from "../support/broker.js";
import { lacks } from "../support/toolchains.js";
import { languages, launch, readSdk } from "./sdk.js";
import { runStep } from "./steps.js";

const CASES = join(import.meta.dirname, "cases");
/** Above the 4 MiB that gRPC libraries take by default. */
const MAX_PAYLOAD_BYTES = 5_000_000;
const PRINCIPALS = { plugin: "plugin:reference", client: "operator" };

const cases = readdirSync(CASES).flatMap((file) =>
  Object.entries(parse(readFileSync(join(CASES, file), "utf8"))).flatMap(([title, steps]) => {
    const name = `${basename(file, ".yaml")}: ${title}`;
    if (!steps.some((step) => step.member)) return [{ name, steps, side: "client" }];
    return Object.keys(PRINCIPALS).map((side) => ({ name: `${name} (${side})`, steps, side }));
  }),
);

for (const language of languages()) {
  describe.skipIf(lacks(...readSdk(language).needs))(language, () => {
    let broker: TestBroker;
    let driver: Awaited<ReturnType<typeof launch>>;

    beforeAll(async () => {
      broker = new TestBroker({ config: { limits: { max_payload_bytes: MAX_PAYLOAD_BYTES } } });
      driver = await launch(language, broker);
    }, 600_000);

    afterAll(async () => {
      const code = await driver?.close();
      await broker.close();
      if (driver) expect(code, "the driver's exit code").toBe(0);
    });

    for (const { name, steps, side } of cases) {
      test(name, async () => {
        const stack = randomUUID();
        await broker.stub(StackService).createStack({ id: stack });
        await broker.stub(StackService).useStack({ id: stack });
        const variables = { stack, me: PRINCIPALS[side], file: join(broker.dir, stack) };
        const scene = { broker, driver, side, variables, open: new Map() };
        for (const [index, step] of steps.entries()) await runStep(step, scene, `step ${index + 1}`);
      });
    }
  });
}
