import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { CallLogService } from "#gen/calls";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { rule } from "../policy/approvals/support.js";
import { TENON, writeFiles } from "../support/broker.js";
import { journal, rawPlugin } from "../support/raw-plugins.js";
import { button, consoleBroker, gone, PHONE, screenshot, shown } from "./support.js";

const BIG = "9007199254740993";
const CHART = `<svg xmlns="http://www.w3.org/2000/svg" width="360" height="160"><script>alert(1)</script>
  <path d="M20 140L100 90 180 110 260 40 340 20" fill="none" stroke="#364fc7" stroke-width="4"/></svg>`;
const object = (properties, required = []) => ({ type: "object", properties, required });
const payment = (kind, field) =>
  object({ kind: { const: kind }, [field]: { type: "string" } }, ["kind", field]);
const schema = (...args) => JSON.stringify(object(...args));
const DEFINITIONS = {
  order: {
    title: "Place an order",
    category: "Sales",
    description: "Orders an item for a customer, <b>at once</b>.",
    examplesJson: ['{"item": "green tea", "pay": {"kind": "invoice", "address": "Lowick"}}'],
    inputSchemaJson: schema(
      {
        item: { type: "string", description: "What to order" },
        customer: { type: "integer" },
        count: { type: "integer", default: 2, minimum: 1 },
        tags: { type: "array", items: { type: "string" } },
        pay: { oneOf: [payment("card", "number"), payment("invoice", "address")] },
      },
      ["item", "pay"],
    ),
  },
  chart: {
    title: "Sales chart",
    category: "Sales",
    description: "Draws the week's takings.",
    readOnly: true,
  },
  restock: {
    title: "Restock",
    category: "Stock",
    description: "Counts each shelf.",
    inputSchemaJson: schema({}),
  },
  refund: {
    title: "Refund",
    category: "Sales",
    description: "Gives money back.",
    inputSchemaJson: schema({}),
  },
  measure: {
    inputSchemaJson: schema({
      depth: { anyOf: [{ type: "string" }, { type: "number" }] },
      at: { type: "array", items: [{ type: "string" }, { type: "number" }] },
    }),
  },
  build: { inputSchemaJson: schema({ constructor: { type: "string" } }) },
  wipe: { title: "Clear a shelf", category: "Stock", description: "Forgets its items.", destructive: true },
};
const SHOP = `
  plugin.definitions = ${JSON.stringify(DEFINITIONS)};
  Object.assign(plugin.tools, {
    order: (_, { inputJson, context }) => '{"stack":' + JSON.stringify(context.stackId ?? null) + ',"got":' + inputJson + "}",
    chart: () => ({ weeks: 5, _content: [
      { type: "image", mimeType: "image/svg+xml", data: ${JSON.stringify(btoa(CHART))} },
      { type: "text", text: "<i>Up by a third</i>" },
      { type: "resource", resource: { uri: "file:///takings.csv", mimeType: "text/csv", blob: btoa("week,sum") } },
    ] }),
    restock: (_, { id }) => {
      plugin.send(id, { case: "progress", value: { done: 3, total: 4, message: "Counting the teas" } });
      return never;
    },
    measure: plugin.tools.echo,
    build: plugin.tools.echo,
    refund: () => ({ refunded: true }),
    wipe: () => plugin.note("wipe"),
  });
`;
const MANY = `
  plugin.tools = {};
  for (let n = 0; n < 10000; n++) {
    plugin.tools["t" + n] = () => ({});
    plugin.definitions["t" + n] = { category: "Aisle " + (n % 40), description: "Looks at bin " + n };
  }
`;
const broker = consoleBroker({
  files: { ...rawPlugin("shop", SHOP), ...rawPlugin("warehouse", MANY, {}, "spare/warehouse") },
  args: ["--http-listen", "127.0.0.1:0"],
  config: { rules: [rule("ask", { tools: "shop.refund" })], history: { payloads: ["shop.order"] } },
});

const box = (page, name) => page.getByRole("textbox", { name, exact: true });
const back = (page) => page.locator("#main").getByRole("link", { name: "Tools", exact: true });
const rows = (page) => page.getByRole("list", { name: "Tools" }).getByRole("link");
const figure = (page, name) => page.getByRole("figure", { name, exact: true }).locator("pre");
const output = async (page) =>
  JSON.parse((await figure(page, "Output").textContent()).replace(BIG, '"intact"'));
const heading = (page, name) => page.getByRole("heading", { name, level: 1 });

async function lastCallId(tool, since) {
  const read = async () => {
    for await (const { calls } of broker.stub(CallLogService).readCallLog({ tool, since, last: 1 }))
      return calls[0]?.id;
  };
  await expect.poll(read).toBeTruthy();
  return read();
}

test("tools are found by category, by part of a word and by what they do, in URLs that last", async () => {
  const page = await broker.open("/tools");
  await shown(rows(page).getByText("Orders an item for a customer, <b>at once</b>."));
  await screenshot(page, "tools-list");
  await page.getByRole("link", { name: "Stock 2" }).click();
  await expect.poll(() => rows(page).count()).toBe(2);
  await page.getByLabel("Search tools").pressSequentially("takin");
  await button(page, "Look in all categories").click();
  await shown(rows(page).getByText("Sales chart"));
  await page.reload();
  expect(await page.getByLabel("Search tools").inputValue()).toBe("takin");
  await page.getByLabel("Search tools").fill("send the money back please");
  await shown(rows(page).filter({ hasText: "shop.refund" }).getByText("Related"));
  await page.getByLabel("Search tools").fill("shop.ord");
  await page.waitForURL("**/tools?q=shop.ord");
  await page.keyboard.press("Enter");
  await shown(heading(page, "Place an order"));
  // What the form filled in by itself is no unsaved work.
  await shown(box(page, "number"));
  await page.goBack();
  expect(await page.getByLabel("Search tools").inputValue()).toBe("shop.ord");
});

test("a call's errors are at their fields, it runs in the chosen stack, and its copies run too", async () => {
  await broker.stub(StackService).createStack({ id: "spring" });
  const page = await broker.open("/tools/shop.order");
  await box(page, "count").fill("0");
  await button(page, "Run").click();
  await shown(page.locator('[data-field="/item"]').getByText("is missing"));
  await shown(page.getByText("The tool did not run."));
  expect(await page.getByRole("group", { name: "Input" }).textContent()).not.toMatch(/oneOf|address/);
  await screenshot(page, "tools-errors");
  const item = `it's "$(tea)" \\ \`x\` ☕`;
  await box(page, "item").fill(item);
  await gone(page.locator('[data-field="/item"]').getByText("is missing"));
  await shown(page.locator('[data-field="/count"] [aria-invalid=true]'));

  await back(page).click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();
  await gone(page.getByRole("dialog"));
  await box(page, "count").fill("3");
  await box(page, "customer").fill(BIG);
  await page.getByLabel("Stack").selectOption("spring");
  await box(page, "number").fill("4111");
  await box(page, "number").press("Control+Enter");
  const got = { item, customer: "intact", count: 3, pay: { kind: "card", number: "4111" } };
  expect(await output(page)).toEqual({ stack: "spring", got });
  await screenshot(page, "tools-result");

  const bin = join(broker.dir, "bin");
  writeFiles(bin, { "profile.sh": `tenon() { "${process.execPath}" "${TENON}" "$@"; }\n` });
  const env = { ...broker.env, TOKEN: await broker.token("pasted"), no_proxy: "*", NO_PROXY: "*" };
  const paste = async (name) => {
    await page.getByRole("figure", { name, exact: true }).getByRole("button", { name: "Copy" }).click();
    const read = () => page.evaluate(() => navigator.clipboard.readText());
    await expect.poll(read).toBe(await figure(page, name).textContent());
    const { stdout } = await promisify(execFile)("sh", ["-c", `. ${bin}/profile.sh\n${await read()}`], {
      env,
    });
    return JSON.parse(stdout.replace(BIG, '"intact"'));
  };
  await page.getByRole("tab", { name: "Copy as" }).click();
  expect(await paste("Command")).toEqual({ stack: "spring", got });
  await page.getByText("curl", { exact: true }).click();
  await shown(figure(page, "curl").getByText("curl http://127.0.0.1:"));
  await screenshot(page, "tools-copy");
  expect(await paste("curl")).toEqual({ stack: "spring", got });

  await page.getByRole("tab", { name: "Schemas" }).click();
  await shown(page.getByRole("figure", { name: "Input schema" }));
  await screenshot(page, "tools-schemas");
  await button(page, "Example 1").click();
  await expect.poll(() => box(page, "address").inputValue()).toBe("Lowick");
  await page.getByRole("tab", { name: "Result" }).click();
  await page.getByLabel("Earlier runs").selectOption({ index: 1 });
  await shown(page.getByText("The input does not fit"));
  await button(page, "Restore its input").click();
  await expect.poll(() => box(page, "count").inputValue()).toBe("0");
});

test("a number is typed into a union, a tuple is filled in, and a schema with no form gets the JSON", async () => {
  const page = await broker.open("/tools/shop.measure");
  await button(page, "Set depth").click();
  await page.getByLabel("Kind of depth").selectOption({ label: "number" });
  await box(page, "depth").pressSequentially("7");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("-1.50");
  await button(page, "Set at").click();
  await box(page, "at 1").fill("north");
  await box(page, "at 2").fill("4");
  await button(page, "Run").click();
  expect(await output(page)).toEqual({ depth: -1.5, at: ["north", 4] });

  await page.goto(new URL("shop.build", page.url()).href);
  await shown(page.getByText("No form can be made"));
  await box(page, "Input as JSON").fill('{"constructor": "Garth"}');
  await button(page, "Run").click();
  await shown(figure(page, "Output").getByText("Garth"));
});

test("images are images, files can be saved, and text stays text", async () => {
  const page = await broker.open("/tools/shop.chart", { colorScheme: "dark" });
  await button(page, "Run").click();
  await expect.poll(() => page.getByAltText("image.svg").evaluate((image) => image.naturalWidth)).toBe(360);
  await shown(page.getByText("<i>Up by a third</i>"));
  expect(await output(page)).toEqual({ weeks: 5 });
  await screenshot(page, "tools-image-dark");
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Save takings.csv").click(),
  ]);
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual([
    "takings.csv",
    "week,sum",
  ]);
});

test("calls show their progress, run two at a time and can be cancelled, and a destructive one asks first", async () => {
  const page = await broker.open("/tools/shop.restock");
  await button(page, "Run").click();
  await shown(page.getByText("Counting the teas"));
  expect(await page.getByRole("progressbar", { name: "Progress" }).getAttribute("aria-valuenow")).toBe("75");
  await screenshot(page, "tools-progress");

  const openTool = async (id) => {
    await back(page).click();
    await page.getByLabel("Search tools").fill(id);
    await rows(page).getByText(id).click();
  };
  await openTool("shop.wait");
  await button(page, "Run").click();
  await openTool("shop.echo");
  await shown(page.getByText("A tab runs 2 calls at a time"));
  await page.getByRole("link", { name: "shop.restock" }).click();
  await button(page, "Cancel").click();
  await shown(page.getByText("Cancelled", { exact: true }));
  await expect.poll(() => journal(broker, "shop")).toContain("cancel");

  await page.getByRole("link", { name: "Stock", exact: true }).click();
  await rows(page).getByText("Clear a shelf").click();
  await button(page, "Run").click();
  await shown(page.getByRole("dialog", { name: "Run shop.wipe?" }));
  expect(journal(broker, "shop")).not.toContain("wipe");
  await page.getByRole("dialog").getByRole("button", { name: "Run" }).click();
  await shown(page.getByText("Succeeded"));
  expect(journal(broker, "shop")).toContain("wipe");
});

test("a call that waits for approval goes on while its caller approves it on the other screen", async () => {
  const page = await broker.open("/tools/shop.refund");
  await button(page, "Run").click();
  await shown(page.getByRole("link", { name: "Review it" }));
  await screenshot(page, "tools-held");
  await page.getByRole("link", { name: "Review it" }).click();
  await button(page, "Approve").click();
  await shown(page.getByText("Approved by operator"));
  await page.goBack();
  expect(await output(page)).toEqual({ refunded: true });
});

test("a token sees only its tools and stacks, is told of a denial, and leaves nothing for the next", async () => {
  await broker.stub(StackService).createStack({ id: "till" });
  const token = await broker.token("till", { tools: ["shop.refund"], stackIds: ["till"] });
  const page = await broker.open("/tools", { token, ...PHONE });
  await shown(rows(page).getByText("shop.refund"));
  expect(await rows(page).count()).toBe(1);
  await screenshot(page, "tools-phone-list");
  await rows(page).click();
  await page.getByLabel("Stack").selectOption("till");
  await button(page, "Run").click();
  await shown(page.getByText("A rule holds this call"));
  const approvals = broker.stub(ApprovalService);
  const [{ id }] = (await approvals.listApprovals({})).approvals;
  await approvals.denyCall({ id, reason: "Not today" });
  await shown(page.getByText("denied by operator: Not today"));
  await screenshot(page, "tools-phone");
  expect(await page.locator("#main").evaluate((main) => main.scrollWidth)).toBe(PHONE.viewport.width);

  const { hash } = new URL(await broker.link());
  await page.evaluate((link) => location.assign(link), hash);
  await shown(page.getByText("Not run yet"));
});

test("?call= fills the form from the history or an operation, or says why it cannot", async () => {
  await broker.stub(StackService).createStack({ id: "past" });
  const inputJson = `{"item": "jam", "customer": ${BIG}, "pay": {"kind": "invoice", "address": "Tipton"}}`;
  const since = timestampNow();
  await broker.tools.callTool({ tool: "shop.order", inputJson, stackId: "past" });
  const page = await broker.open(`/tools/shop.order?call=${await lastCallId("shop.order", since)}`);
  expect(await box(page, "customer").inputValue()).toBe(BIG);
  expect(await box(page, "address").inputValue()).toBe("Tipton");
  expect(await page.getByLabel("Stack").inputValue()).toBe("past");
  const visit = (path) => page.goto(new URL(path, page.url()).href);

  await broker.call("shop.info");
  await visit(`shop.info?call=${await lastCallId("shop.info")}`);
  await shown(page.getByText("That call's input was not kept"));

  const operations = broker.stub(OperationService);
  await operations.waitOperation(
    await operations.queueOperation({ tool: "shop.echo", inputJson: '{"queued":1}' }),
  );
  await visit(`shop.echo?call=${await lastCallId("shop.echo")}`);
  await shown(box(page, "Input as JSON").getByText('"queued"'));

  await visit("shop.gone");
  await shown(page.getByText("There is no such tool"));
});

test("10,000 tools appear unprompted, and only those in view are in the page", async () => {
  const page = await broker.open("/tools");
  await shown(rows(page).first());
  const { code, stderr } = await broker.cli([
    "plugin",
    "add",
    join(broker.home.root, "spare/warehouse"),
    "--yes",
  ]);
  expect(code, stderr).toBe(0);
  await shown(page.getByRole("link", { name: "All tools 10,011" }));
  expect(await rows(page).count()).toBeLessThan(50);
  await screenshot(page, "tools-many");
  await page.getByLabel("Search tools").fill("bin 9999");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await shown(heading(page, "warehouse.t9999"));
});
