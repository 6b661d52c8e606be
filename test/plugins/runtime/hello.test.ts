import { expect, test } from "vitest";
import { checkHello } from "../../../broker/plugins/runtime/launch.js";

const warningsFor = (name) => checkHello({ name, version: "1.0.0", protocolVersion: 1 }, "shelf");

test("a name in Hello is a warning only if it is another than the launch's", () => {
  expect(warningsFor("shelf")).toEqual([]);
  expect(warningsFor("")).toEqual([]);
  expect(warningsFor("rack")).toEqual(['It calls itself "rack", but runs as shelf']);
});
