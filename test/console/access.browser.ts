import { expect, test } from "vitest";
import { TokenService } from "#gen/tokens";
import { rawPlugin } from "../support/raw-plugins.js";
import { answer, belief, newStack, note } from "./knowledge.js";
import { button, consoleBroker, gone, link, screenshot, shown } from "./support.js";

const RULES = 'rules: [{ tools: "crm.*", callers: "client:*", then: ask, reason: Cannot be undone }]';
const broker = consoleBroker({ files: { "config.yaml": RULES, ...rawPlugin("crm") } });

test("distrust is previewed, set, kept in the history and audited", async () => {
  const write = await newStack(broker, "work");
  const [rumour] = await write("scraper", note("The office moves in May"));
  await write("planner", belief("Book the movers", { derivedFrom: [rumour] }));
  const visible = async () => (await broker.memory.listMemories({ stackId: "work" })).memories.length;
  const page = await broker.open("/access");
  await shown(link(page, "client:scraper"));
  await screenshot(page, "access-sources");
  await page.getByLabel("Source or other entity").fill("Scraper");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByRole("link", { name: "client:scraper" }).click();
  await link(page, "Distrust…").click();
  await page.getByLabel("Evidence").fill("Made things up");
  await shown(page.getByText("1 memory that others derived from its writing"));
  await screenshot(page, "access-change");
  expect(await visible()).toBe(2);
  await button(page, "Distrust").click();
  await shown(page.getByRole("table", { name: "History" }).getByText("Made things up"));
  await shown(page.getByRole("table", { name: "Scores" }).getByRole("cell", { name: "0", exact: true }));
  expect(await visible()).toBe(0);
  await page.reload();
  await shown(link(page, "Trust again…"));
  await screenshot(page, "access-source");
  await link(page, "Trust again…").click();
  await button(page, "Set the score").click();
  await shown(link(page, "Distrust…"));
  expect(await visible()).toBe(2);

  await link(page, "Trust and access").last().click();
  await link(page, "Suggestions").click();
  await page
    .getByRole("table", { name: "Suggestions" })
    .getByRole("row", { name: "client:planner" })
    .getByRole("link", { name: "Review" })
    .click();
  await button(page, "Set the score").click();
  await shown(page.getByRole("table", { name: "History" }).getByText(/^Suggested: /));

  await link(page, "Trust and access").last().click();
  await link(page, "Audit log").click();
  await shown(page.getByText("SignIn"));
  await screenshot(page, "access-audit");
  await page.getByLabel("Kind").selectOption("trust");
  await page.waitForURL(/kind=trust/);
  await gone(page.getByText("SignIn"));
  await page
    .getByRole("button", { name: /client:scraper/ })
    .first()
    .click();
  await shown(page.getByRole("dialog").getByText("client:scraper"));
});

test("a token is shown once, signs in with its own rights, loses its session and is revoked", async () => {
  const page = await broker.open("/access/tokens/new");
  await page.getByLabel(/^Name/).fill("desk");
  await button(page, "Clear all").click();
  await button(page, "Make the token").click();
  await shown(page.getByText("Choose at least one"));
  await page.getByLabel("trust.read").check();
  await screenshot(page, "access-token-form");
  await button(page, "Make the token").click();
  const token = await page.getByRole("figure", { name: "Token" }).locator("pre").textContent();
  await screenshot(page, "access-token-made");
  await link(page, "I have copied it").click();
  await shown(page.getByRole("row", { name: /desk.*trust\.read/ }));
  expect(await page.content()).not.toContain(token);
  await screenshot(page, "access-tokens");

  const desk = await broker.open("/access/tokens", { token, expectedErrors: [/status of 401/] });
  await shown(desk.getByText("Look up a source by its name"));
  expect(await desk.locator("main nav a").allTextContents()).toEqual(["Sources"]);
  await link(page, "Sessions").click();
  const session = page.getByRole("table", { name: "Sessions" }).getByRole("row", { name: "client:desk" });
  await shown(session);
  await screenshot(page, "access-sessions");
  await session.getByRole("button", { name: "End" }).click();
  await answer(page, "End");
  await gone(session);
  await link(page, "Tokens").click();
  await button(page, /^Revoke desk\./).click();
  await answer(page, "Revoke");
  await shown(page.getByText("No tokens yet"));
  expect((await broker.stub(TokenService).listTokens({})).tokens).toEqual([]);
});

test("the rules are listed, and say what would decide a call", async () => {
  const page = await broker.open("/access/rules");
  await shown(page.getByRole("row", { name: /crm\.\*.*Ask a person/ }));
  await page.getByLabel(/^Tool/).fill("crm.echo");
  await page.getByLabel("Caller").fill("client:agent");
  await button(page, "Check").click();
  await shown(page.getByText("Rule 1 decides: Cannot be undone"));
  await screenshot(page, "access-rules");
});
