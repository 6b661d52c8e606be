import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ConsoleService } from "#gen/console";
import { ROOT } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { consoleBroker, gone, screenshot, shown } from "./support.js";

const BIG = "9007199254740993";
const payment = (kind, field) => ({
  type: "object",
  properties: { kind: { const: kind }, [field]: { type: "string" } },
  required: ["kind", field],
});
const SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["item", "pay"],
  properties: {
    item: { type: "string", description: "What to order, <b>in words</b>" },
    id: { anyOf: [{ type: "integer" }, { type: "null" }] },
    count: { type: "integer", default: 2, minimum: 1 },
    tags: { type: "array", items: { type: "string" } },
    pay: { oneOf: [payment("card", "number"), payment("invoice", "address")] },
    box: { $ref: "#/definitions/box" },
  },
  definitions: {
    box: { type: "object", properties: { wrap: { type: "boolean" }, inner: { $ref: "#/definitions/box" } } },
  },
};
const SHOP = `
  plugin.tools.order = (_input, { inputJson }) => inputJson;
  plugin.definitions.order = { inputSchemaJson: ${JSON.stringify(JSON.stringify(SCHEMA))} };
`;
const broker = consoleBroker({ files: rawPlugin("shop", SHOP) });

const { outputFiles } = await build({
  entryPoints: [join(ROOT, "test/console/fixture/main.tsx")],
  alias: { "node:util": join(ROOT, "console/src/api/inspect.ts") },
  bundle: true,
  minify: true,
  write: false,
  format: "esm",
  jsx: "automatic",
  loader: { ".css": "empty", ".module.css": "empty", ".svg": "dataurl" },
  logLevel: "error",
});

/** The daemon sends the page, its policy and its styles. Only the script is the fixture's. */
const openPieces = (options = {}) =>
  broker.open("/pieces", {
    ...options,
    prepare: (page) =>
      page.route("**/assets/index-*.js", (route) =>
        route.fulfill({ contentType: "text/javascript", body: outputFiles[0].text }),
      ),
  });
const box = (page, name) => page.getByRole("textbox", { name, exact: true });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

test("a form fills in lists, options and references, shows violations at their fields, and keeps every digit", async () => {
  const page = await openPieces({ viewport: { width: 1280, height: 1200 } });
  await shown(page.getByText("What to order, <b>in words</b>"));
  expect(await box(page, "count").inputValue()).toBe("2");
  await press(page, "Run");
  await shown(page.locator('[data-field="/item"]').getByText("is missing"));
  await screenshot(page, "form-light");

  await box(page, "item").fill("tea");
  await box(page, "id").pressSequentially(BIG);
  await press(page, "Add to tags");
  await box(page, "tags 1").fill("green");
  await page.getByLabel("Kind of pay").selectOption({ label: "invoice" });
  await box(page, "address").fill("Lowick");
  await press(page, "Set box");
  await page.getByRole("combobox", { name: "wrap" }).selectOption({ label: "true" });
  await shown(page.getByRole("button", { name: "Set inner" }));
  await press(page, "Run");
  const output = await page.getByRole("figure", { name: "Output" }).locator("pre").textContent();
  expect(JSON.parse(output.replace(BIG, '"intact"'))).toEqual({
    item: "tea",
    id: "intact",
    count: 2,
    tags: ["green"],
    pay: { kind: "invoice", address: "Lowick" },
    box: { wrap: true },
  });
});

test("the JSON and the form edit one value, and neither drops what the schema does not expect", async () => {
  const page = await openPieces({ colorScheme: "dark" });
  await page.getByText("JSON", { exact: true }).click();
  await box(page, "Input as JSON").fill("{");
  await shown(page.getByText("This is not JSON"));
  await box(page, "Input as JSON").fill(
    `{"id": ${BIG}, "tags": "{{ a }}", "extra": 1, "pay": {"kind": "invoice", "address": "a"}}`,
  );
  await page.getByText("Form", { exact: true }).click();
  expect(await box(page, "id").inputValue()).toBe(BIG);
  expect(await box(page, "tags").inputValue()).toBe("{{ a }}");
  expect(await box(page, "address").inputValue()).toBe("a");
  await box(page, "item").fill("tea");
  await press(page, "Run");
  await shown(page.getByRole("alert").getByText('"extra" is not allowed'));
  await screenshot(page, "form-dark");
  expect(await page.getByRole("list", { name: "Many" }).getByRole("listitem").count()).toBeLessThan(50);
});

test("a stream closes in a hidden tab, and the page says when the daemon is away and recovers", async () => {
  const page = await openPieces();
  await shown(page.getByText("Connections: 1"));
  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await page.evaluate(hide, true);
  await shown(page.getByText("waiting"));
  await page.evaluate(hide, false);
  await shown(page.getByText("Connections: 2"));
  await broker.whileAway(() => shown(page.getByText("The daemon is away")));
  await gone(page.getByText("The daemon is away"));
  await shown(page.getByText("Connections: 3"));
});

test("unsaved work is asked about, and is still there after the session has ended", async () => {
  const page = await openPieces();
  await box(page, "item").fill("tea");
  await page.getByRole("link", { name: "Plugins" }).click();
  await press(page, "Cancel");
  await broker.stub(ConsoleService).endConsoleSessions({ which: { case: "all", value: true } });
  await shown(page.getByText("Your session has ended"));
  await (await page.context().newPage()).goto(await broker.link());
  expect(await box(page, "item").inputValue()).toBe("tea");
  await page.getByRole("link", { name: "Plugins" }).click();
  await press(page, "Discard");
  await page.waitForURL("**/plugins");
});
