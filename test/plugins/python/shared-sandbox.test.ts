import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareBroker } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";
import { makeWheel, prepareBase, toolFile } from "./fixtures.js";

test("single files in the sandbox share an environment with each other, and not with one outside it", {
  ...needs("python3", "bwrap"),
  timeout: 600_000,
}, async () => {
  await prepareBase();
  const names = ["one", "two", "free"];
  const broker = prepareBroker({
    config: { plugins: { one: { sandbox: "strict" }, two: { sandbox: "strict" } } },
    files: {
      ...Object.fromEntries(
        names.map((name) => [`plugins/${name}_plugin.py`, toolFile(name, "shade.V", "import shade")]),
      ),
      "plugins/requirements.txt": "shade",
    },
  });
  makeWheel(broker.dir, "shade", "1", { "shade.py": "V = 1" });
  Object.assign(broker.env, { PIP_NO_INDEX: "1", PIP_FIND_LINKS: join(broker.dir, "wheels") });
  await broker.start();
  const [one, two, free] = await Promise.all(names.map((name) => broker.call(`${name}.info`)));
  expect([one.value, two, free.value]).toEqual([1, one, 1]);
  expect(free.prefix).not.toBe(one.prefix);
});
