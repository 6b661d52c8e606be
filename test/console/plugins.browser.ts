import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/broker.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { button, consoleBroker, gone, link, screenshot, shown } from "./support.js";

const config_schema = {
  type: "object",
  properties: { currency: { type: "string", default: "EUR" }, limit: { type: "integer", minimum: 1 } },
};
const mail = (description: string) =>
  rawPlugin("mail", `plugin.definitions.echo = ${JSON.stringify({ description })}`);
const broker = consoleBroker({
  files: {
    ...rawPlugin("shop", 'console.log("<i>Open</i>"); console.log("Stocked")', { config_schema }),
    ...mail("Repeats its input."),
    ...rawPlugin("broken", 'console.error("No licence"); process.exit(3)'),
  },
  config: { plugins: { mail: { pin_tools: true } } },
});

test("a plugin is added with its build's output, asks before an update gets more permissions, and is rolled back and removed", async () => {
  const build = [process.execPath, "-e", "console.log('Compiled', 3, 'files')"];
  const write = (version, permissions) =>
    writeFiles(
      broker.dir,
      rawPlugin("books", `plugin.hello.version = "${version}"`, { build, permissions }, "books"),
    );
  write("1.0.0", ["memory.read"]);
  const page = await broker.open("/plugins");
  await page.getByRole("link", { name: "Add a plugin" }).click();
  await page.getByLabel("Path").fill(join(broker.dir, "books"));
  await screenshot(page, "plugin-add");
  await button(page, "Add").click();
  await shown(page.getByRole("heading", { name: "books", level: 1 }));
  await shown(page.getByRole("log").getByText("Compiled 3 files"));

  write("1.1.0", ["memory.read", "graph.write"]);
  const dialog = page.getByRole("dialog");
  await button(page, "Update").click();
  await shown(dialog.getByText("graph.write"));
  await button(dialog, "Cancel").click();
  await shown(page.getByText("The permissions were not granted"));
  await gone(dialog);
  expect((await broker.plugin("books")).permissions).toEqual(["memory.read"]);
  await button(page, "Update").click();
  await button(dialog, "Grant").click();
  await shown(page.getByRole("region", { name: "Update" }).getByText("books is at version 1.1.0"));
  await shown(page.getByRole("region", { name: "Permissions", exact: true }).getByText("graph.write"));
  await screenshot(page, "plugin");

  await button(page, "More").click();
  await page.getByRole("menuitem", { name: "Roll back to 1.0.0" }).click();
  await button(dialog, "Roll back").click();
  await shown(page.getByRole("region", { name: "Rollback" }).getByText("books is at version 1.0.0"));
  await gone(dialog);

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
  await page.getByLabel("Filter the lines").fill("stocked");
  await page.waitForURL(/find=stocked/);
  await gone(page.getByText("<i>Open</i>").first());
  await shown(page.getByRole("log").getByText("Stocked").first());
  await screenshot(page, "plugin-log");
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
  await screenshot(page, "plugin-secrets");
  expect(await page.content()).not.toContain("first-line");
  expect((await broker.call("shop.info")).context.secrets).toEqual({ api_key: "first-line\nsecond-line" });
});

test("pinned tools are accepted, and a changed one is withheld until its difference is accepted", async () => {
  const page = await broker.open("/plugins/mail?tab=tools");
  const offered = page.getByRole("link", { name: "mail.echo", exact: true });
  await page.getByRole("button", { name: "Accept all" }).click();
  await button(page.getByRole("dialog"), "Accept").click();
  await shown(offered);
  await gone(page.getByText("Withheld until you accept them"));

  broker.write(mail("Repeats and mails\u200b its input."));
  await page.getByRole("tab", { name: "About" }).click();
  await button(page, "Reload").click();
  await page.getByRole("link", { name: "Review the changes" }).click();
  await shown(page.locator("ins", { hasText: "and mails\\u200b" }));
  await gone(offered);
  await screenshot(page, "plugin-changes");
  await expect(broker.call("mail.echo")).rejects.toThrow("withheld");
  await button(page, "Accept mail.echo").click();
  await shown(offered);
  expect(await broker.call("mail.echo", { ok: true })).toEqual({ ok: true });
});

test("a failed plugin is found by its state, says why, and is reloaded once it is fixed", async () => {
  const page = await broker.open("/plugins");
  await shown(link(page, "shop"));
  await screenshot(page, "plugins");
  await page.getByLabel("Search the plugins").fill("failed");
  await gone(link(page, "shop"));
  await link(page, "broken").click();
  await shown(page.getByRole("alert").getByText("No licence"));
  broker.write(rawPlugin("broken"));
  await button(page, "Reload").click();
  await shown(page.getByText("active", { exact: true }));
  await gone(page.getByText("No licence"));
});

test("a mounted server that lacks its secret stays installed, and the page leads to the secret", async () => {
  const page = await broker.open("/plugins/add/source?kind=mcpCommand");
  await page.getByRole("textbox", { name: "Name" }).fill("notes");
  await page.getByRole("textbox", { name: "Command" }).fill(`"${process.execPath}" -e 0`);
  await page.getByLabel("Environment").fill(`TOKEN=\${secret:token}`);
  await button(page, "Add").click();
  const installation = page.getByRole("region", { name: "Installation" });
  const failure = installation.getByRole("alert");
  await shown(failure.getByText("The secret token is not set"));
  await expect.poll(async () => (await failure.boundingBox()).y).toBeLessThan(page.viewportSize().height);
  await screenshot(page, "plugin-add-failed");
  await page.getByRole("link", { name: "a secret" }).click();
  await shown(page.getByRole("row", { name: /token Missing/ }));
  await shown(page.getByText("Once the cause is fixed, reload it"));

  await page.goBack();
  await shown(page.getByRole("heading", { name: "Add a plugin" }));
  await gone(installation);
});
