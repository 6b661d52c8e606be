import { afterAll, beforeAll, expect, test } from "vitest";
import { manyKeys } from "../../../support/costly.js";
import { HttpBroker, INITIALIZE } from "./support.js";

const broker = new HttpBroker();
beforeAll(() => broker.start());
afterAll(() => broker.close());

test.each(["2025", "2026"] as const)("large arguments and results keep every value in %s", async (era) => {
  const client = await broker.connect(era, await broker.bearer(`large${era}`));
  const input = { ...manyKeys(), list: [1], big: "$BIG" };
  const answer = await (await client.ask("tools/call", { name: "probe__echo", arguments: input })).text();
  expect(answer).toContain(
    `"structuredContent":${JSON.stringify(input).replace('"$BIG"', "9007199254740993")}`,
  );
});

test("a body that is costly to parse outside its arguments is refused", async () => {
  const auth = await broker.bearer("costly");
  const large = await broker.send({ ...INITIALIZE, params: manyKeys(50_000) }, auth);
  expect([large.status, (await large.json()).error.message]).toEqual([
    413,
    expect.stringContaining("524288"),
  ]);
  const broken = await broker.send(JSON.stringify(manyKeys()).slice(0, -1), auth);
  expect([broken.status, (await broken.json()).error.code]).toEqual([400, -32_700]);
});
