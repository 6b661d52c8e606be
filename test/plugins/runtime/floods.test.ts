import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readLines } from "../../../broker/plugins/process/output.js";
import { startBroker } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

test("a flood of newlines is split in small pieces, with other work between them and none lost", async () => {
  const flood = Readable.from([Buffer.alloc(200_000, "\n"), Buffer.from("last")]);
  const pieces = [];
  let piecesBeforeOtherWork = Infinity;
  const reading = readLines(flood, { maxBytes: 100, isRunning: () => true }, (lines) => {
    if (pieces.push(lines) === 1) setImmediate(() => (piecesBeforeOtherWork = pieces.length));
  });
  await reading;
  expect(Math.max(...pieces.map(({ length }) => length))).toBe(256);
  expect(piecesBeforeOtherWork).toBeLessThan(pieces.length);
  expect([pieces.flat().length, pieces.at(-1).at(-1).text]).toEqual([200_001, "last"]);
});

test("an answer follows a flood of progress, and commands past the limit are left out with a warning", async () => {
  const script = `
    plugin.registration.commands = Array.from({ length: 5000 }, (_, n) => ({ name: "c" + n }));
    plugin.tools.chatter = (_input, { id }) => {
      const messages = Array(20_000).fill({ id, body: { case: "progress", value: { message: "more" } } });
      plugin.stream.write({ messages });
      return { done: true };
    };`;
  const broker = await startBroker({ files: rawPlugin("loud", script) });
  expect(await broker.call("loud.chatter")).toEqual({ done: true });
  const { commands, warnings } = await broker.plugin("loud");
  expect([commands.length, warnings]).toEqual([1000, ["Only its first 1000 commands are used"]]);
});
