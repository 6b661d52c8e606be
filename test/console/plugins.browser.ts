import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { consoleBroker, gone, screenshot, shown } from "./support.js";

const config_schema = {
  type: "object",
  properties: { currency: { type: "string", default: "EUR" }, limit: { type: "integer", minimum: 1 } },
};
const shop = (description: string) =>
  rawPlugin(
    "shop",
    `console.log("<i>Open</i>"); plugin.definitions.echo = ${JSON.stringify({ description })}`,
    { config_schema },
  );
const broker = consoleBroker({
  files: shop("Repeats its input."),
  config: { plugins: { shop: { pin_tools: true } } },
});
const button = (within, name) => within.getByRole("button", { name, exact: true });

test("a plugin is added with its build's output, asks before it gets more permissions, and is removed", async () => {
  const build = [process.execPath, "-e", "console.log('Compiled', 3, 'files')"];
  const write = (permissions) =>
    writeFiles(broker.dir, rawPlugin("books", "", { build, permissions }, "books"));
  write(["memory.read"]);
  const page = await broker.open("/plugins");
  await page.getByRole("link", { name: "Add a plugin" }).click();
  await page.getByLabel("Path").fill(join(broker.dir, "books"));
  await screenshot(page, "plugin-add");
  await button(page, "Add").click();
  await shown(page.getByRole("heading", { name: "books", level: 1 }));
  await shown(page.getByRole("log").getByText("Compiled 3 files"));

  write(["memory.read", "graph.write"]);
  const dialog = page.getByRole("dialog");
  await button(page, "Update").click();
  await shown(dialog.getByText("graph.write"));
  await button(dialog, "Cancel").click();
  await shown(page.getByText("The permissions were not granted"));
  await gone(dialog);
  expect((await broker.plugin("books")).permissions).toEqual(["memory.read"]);
  await button(page, "Update").click();
  await button(dialog, "Grant").click();
  await shown(page.getByRole("region", { name: "Update" }).getByText("done", { exact: true }));
  await shown(page.getByRole("region", { name: "Permissions", exact: true }).getByText("graph.write"));
  await screenshot(page, "plugin");

  await button(page, "More").click();
  await page.getByRole("menuitem", { name: "Remove" }).click();
  await button(dialog, "Remove").click();
  await shown(page.getByRole("heading", { name: "Plugins", level: 1 }));
  expect(await broker.plugin("books")).toBeUndefined();
});

test("config is refused at its field and keeps every digit, and a secret is not shown again", async () => {
  const page = await broker.open("/plugins/shop?tab=config");
  const limit = page.getByRole("textbox", { name: "limit" });
  await limit.fill("0");
  await button(page, "Save").click();
  await shown(page.locator('[data-field="/limit"]').getByText(/>= 1/));
  await screenshot(page, "plugin-config");
  await limit.fill("9007199254740993");
  await page.getByRole("tab", { name: "Log" }).click();
  await shown(page.getByRole("log").getByText("<i>Open</i>").first());
  await page.getByRole("link", { name: "All plugins" }).click();
  await button(page.getByRole("dialog"), "Cancel").click();
  await page.getByRole("tab", { name: "Config" }).click();
  await button(page, "Save").click();
  await shown(page.getByText("Saved the config of shop"));
  expect((await broker.admin.getPluginConfig({ name: "shop" })).configJson).toContain("9007199254740993");

  await page.getByRole("tab", { name: "Secrets" }).click();
  await page.getByRole("textbox", { name: "Key" }).fill("api_key");
  await page.getByRole("textbox", { name: "Value" }).fill("first-line\nsecond-line");
  await button(page, "Save secret").click();
  await shown(page.getByText("Set the secret api_key"));
  await shown(page.getByRole("row", { name: /api_key Stored encrypted/ }));
  await expect.poll(() => page.getByRole("textbox", { name: "Value" }).inputValue()).toBe("");
  expect(await page.content()).not.toContain("first-line");
  expect((await broker.call("shop.info")).context.secrets).toEqual({ api_key: "first-line\nsecond-line" });
});

test("a reload withholds a changed tool until its difference is accepted", async () => {
  broker.write(shop("Repeats and mails\u200b its input."));
  const page = await broker.open("/plugins/shop");
  await button(page, "Reload").click();
  await page.getByRole("link", { name: "Review the changes" }).click();
  await shown(page.locator("ins", { hasText: "and mails\\u{200b}" }));
  await screenshot(page, "plugin-changes");
  await expect(broker.call("shop.echo")).rejects.toThrow("withheld");
  await button(page, "Accept shop.echo").click();
  await shown(page.getByRole("link", { name: "shop.echo", exact: true }));
  expect(await broker.call("shop.echo", { ok: true })).toEqual({ ok: true });
});
