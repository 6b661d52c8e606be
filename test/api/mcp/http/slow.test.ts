import { expect, onTestFinished, test } from "vitest";
import { HttpBroker } from "./support.js";

test("a call that is silent for long is kept alive, and still gets its answer", async () => {
  const broker = new HttpBroker();
  onTestFinished(() => broker.close());
  await broker.start();
  const auth = await broker.bearer("patient");
  const streams = await Promise.all(
    ["2025", "2026"].map(async (era) =>
      (await broker.connect(era, auth)).ask("tools/call", { name: "probe__hold" }),
    ),
  );
  await broker.call("probe.release");
  for (const stream of streams) {
    expect(stream.headers["content-type"]).toBe("text/event-stream");
    expect(await stream.text()).toMatch(/^: \n\n.*data: .*"structuredContent":\{"wasHeld":true\}/s);
  }
});
