import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { StackService } from "#gen/stacks";
import { TestBroker } from "../support/broker.js";
import { startModelServer } from "../support/model-server.js";
import { needs } from "../support/toolchains.js";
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

const needsModel = ({ name }) => name.startsWith("models:");

/** Answers `options` with those that it was sent, and any other message with itself. */
async function startModel() {
  const model = await startModelServer();
  model.respond = ({ kind, body }) => {
    if (kind !== "chat") return undefined;
    const { content } = body.messages.findLast(({ role }) => role === "user");
    const options = [body.temperature, body.max_tokens ?? body.max_completion_tokens, body.reasoning_effort];
    return content === "options" ? options.map((option) => option ?? "-").join(" ") : content;
  };
  return model;
}

for (const language of languages()) {
  const programs = readSdk(language).needs.filter((program) => program !== "node");
  describe(language, programs.length > 0 ? needs(...programs) : {}, () => {
    let broker: TestBroker;
    let driver: Awaited<ReturnType<typeof launch>>;

    beforeAll(async () => {
      broker = new TestBroker({
        config: { limits: { max_payload_bytes: MAX_PAYLOAD_BYTES, hook_timeout: "20s" } },
      });
      driver = await launch(language, broker);
    }, 600_000);

    afterAll(async () => {
      const code = await driver?.close();
      await broker.close();
      if (driver) expect(code, "the driver's exit code").toBe(0);
    });

    const define = ({ name, steps, side }) =>
      test(name, async () => {
        const stack = randomUUID();
        await broker.stub(StackService).createStack({ id: stack });
        await broker.stub(StackService).useStack({ id: stack });
        const variables = { stack, me: PRINCIPALS[side], file: join(broker.dir, stack) };
        const scene = { broker, driver, side, variables, open: new Map() };
        for (const [index, step] of steps.entries()) await runStep(step, scene, `step ${index + 1}`);
      });

    for (const each of cases) if (!needsModel(each)) define(each);

    describe("with a model", () => {
      beforeAll(async () => {
        const model = await startModel();
        await broker.stop();
        broker.write({ "config.yaml": stringify({ llm: model.config }) });
        await broker.start();
        return () => model.close();
      });

      for (const each of cases) if (needsModel(each)) define(each);
    });
  });
}
