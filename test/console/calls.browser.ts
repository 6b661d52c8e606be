import { expect, test } from "vitest";
import { lab } from "../support/lab.js";
import { consoleBroker, gone, screenshot, shown } from "./support.js";

const broker = consoleBroker({
  files: lab("shop", "", { permissions: ["tools.call"] }),
  config: { history: { payloads: ["shop.echo"] } },
});
const rows = (page) => page.getByRole("list", { name: "Calls" }).getByRole("link");

test("calls appear live, wait while paused, and are filtered by the URL", async () => {
  const page = await broker.open("/calls?tool=shop.*");
  await shown(page.getByText("No calls match"));
  await broker.call("shop.info");
  await shown(rows(page).filter({ hasText: "shop.info" }));
  await page.getByRole("button", { name: "Pause" }).click();
  await shown(page.getByText("Paused", { exact: true }));
  await expect(broker.call("shop.fail", { code: 9, message: "<b>No stock</b>" })).rejects.toThrow();
  await shown(page.getByRole("button", { name: "1 new call" }));
  expect(await rows(page).count()).toBe(1);
  await page.getByRole("button", { name: "Resume" }).click();
  await shown(rows(page).filter({ hasText: "<b>No stock</b>" }));
  await screenshot(page, "calls");

  await page.getByLabel("Outcome").selectOption("failed");
  await page.waitForURL(/outcome=failed/);
  await page.reload();
  await shown(rows(page).filter({ hasText: "shop.fail" }));
  expect(await rows(page).count()).toBe(1);
  await page.goBack();
  await shown(rows(page).filter({ hasText: "shop.info" }));
});

test("a nested call opens in its tree, and says whether it can be run again as it was", async () => {
  await broker.call("shop.relay", { tool: "shop.relay", input: { tool: "shop.echo", input: { sku: 7 } } });
  const page = await broker.open("/calls?caller=plugin:shop", { colorScheme: "dark" });
  await rows(page).filter({ hasText: "shop.echo" }).click();
  const spans = page.getByRole("list", { name: "Timeline" }).getByRole("link");
  await expect
    .poll(() => spans.locator(".mono").allTextContents())
    .toEqual(["shop.relay", "shop.relay", "shop.echo"]);
  await shown(page.getByRole("figure", { name: "Input" }).getByText('"sku"'));
  await spans.first().click();
  await shown(page.getByText("The input and output were not kept"));
  await shown(page.getByText('payloads: ["shop.relay"]'));
  await screenshot(page, "call-dark");
  await page.keyboard.press("Escape");
  await gone(page.getByRole("dialog"));
  expect(page.url()).toMatch(/\/calls\?caller=plugin%3Ashop$/);
});

test("a call is run again from its kept input, with every digit, and Back returns to it", async () => {
  await broker.tools.callTool({ tool: "shop.echo", inputJson: '{"order":9007199254740993}' });
  const page = await broker.open("/calls?tool=shop.echo&caller=operator");
  await rows(page).click();
  await page.getByRole("link", { name: "Run again" }).click();
  await shown(page.getByText("The input is that of a past call"));
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await shown(page.getByRole("tabpanel", { name: "Result" }).getByText("9007199254740993").first());
  await screenshot(page, "call-run-again");

  await page.goBack();
  await shown(page.getByRole("dialog").getByRole("heading", { name: "shop.echo" }));
  await page.keyboard.press("Escape");
  await shown(page.getByText("2 calls", { exact: true }));
});

test("a mistyped filter is explained, and the list goes on after the daemon was away", async () => {
  const page = await broker.open("/calls");
  const tool = page.getByRole("combobox", { name: "Tool" });
  await tool.fill("shop/reply");
  await shown(page.getByText("Tool: Is not a pattern of tool ids"));
  await screenshot(page, "calls-mistyped");
  await tool.fill("shop reply");
  await shown(page.getByText("Live", { exact: true }));
  await broker.whileAway(() => shown(page.getByText("Reconnecting", { exact: true })));
  await broker.call("shop.reply", { text: "{}" });
  await shown(rows(page).filter({ hasText: "shop.reply" }));
});

test("scrolling pages back to the first call, and draws only the rows in view", async () => {
  await Promise.all(Array.from({ length: 300 }, () => broker.call("shop.context")));
  const page = await broker.open("/calls");
  await page.getByRole("combobox", { name: "Tool" }).fill("context");
  await page.waitForURL(/tool=context/);
  await shown(page.getByText("The latest 200 calls"));
  await expect
    .poll(async () => {
      await page.locator(".virtual-list").evaluate((list) => list.scrollTo(0, list.scrollHeight));
      return page.getByText("300 calls", { exact: true }).count();
    })
    .toBe(1);
  expect(await rows(page).count()).toBeLessThan(60);
});
