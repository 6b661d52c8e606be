import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { ConsoleService } from "#gen/console";
import { consoleBroker, gone, PHONE, screenshot, shown } from "./support.js";

const broker = consoleBroker();
const navigation = (page) => page.getByRole("navigation", { name: "Screens" });
const heading = (page, name) => page.getByRole("heading", { name, level: 1 });

test("a link signs in once, leaves the address, and loads under 300 KB of script", async () => {
  const link = await broker.link();
  const page = await broker.open("/", { token: false, expectedErrors: [/status of 401/] });
  await shown(heading(page, "Sign in"));
  await screenshot(page, "sign-in");
  await page.goto(link);
  await shown(heading(page, "Overview"));
  expect(page.url()).toMatch(/\/console\/overview$/);
  // The heading may come before the rest, and all that the screen loads has to be counted.
  for (const name of ["First steps", "Latency", "Plugins"]) await shown(page.getByRole("region", { name }));
  const bytes = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .reduce((sum, { name, encodedBodySize }) => sum + (name.endsWith(".js") ? encodedBodySize : 0), 0),
  );
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(300_000);

  await page.getByRole("button", { name: "Account: operator" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await shown(heading(page, "Sign in"));
  await page.goto(link);
  await shown(page.getByText("The link was used already"));
});

test("each view has a URL, the keyboard reaches it, and the colours are remembered", async () => {
  const page = await broker.open("/no/such/page");
  await shown(page.getByText("There is no such page"));
  await page.keyboard.press("Tab");
  expect(await page.locator(":focus").textContent()).toBe("Skip to content");
  await navigation(page).getByRole("link", { name: "Plugins" }).press("Enter");
  await shown(page.locator("main:focus"));
  await page.getByRole("button", { name: /^Account/ }).click();
  await page.getByRole("menuitem", { name: "Dark" }).click();
  await page.reload();
  await shown(heading(page, "Plugins"));
  await shown(page.locator("html[data-mantine-color-scheme=dark]"));
  await page.goBack();
  await shown(heading(page, "Not found"));
});

test("a token that approves sees that screen alone, at a phone's width", async () => {
  const token = await broker.token("desk", { permissions: ["approve"] });
  const page = await broker.open("/plugins", { token, ...PHONE });
  await shown(page.getByText("Your token does not allow this screen"));
  await screenshot(page, "phone");
  await page.getByRole("button", { name: "Menu" }).click();
  await expect.poll(() => navigation(page).getByRole("link").allTextContents()).toEqual(["Approvals"]);
  await navigation(page).getByRole("link").click();
  await shown(heading(page, "Approvals"));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  expect(JSON.stringify(await page.context().storageState())).not.toContain(token);
});

test("a page on another port gets the cookie, and can do nothing with it", async () => {
  const page = await broker.open("/", { expectedErrors: [/CORS|net::ERR_|status of 403|frame-ancestors/] });
  const { origin } = new URL(page.url());
  let cookie = "";
  const other = createServer((request, response) => {
    cookie ||= request.headers.cookie;
    response.setHeader("content-type", "text/html").end("<p>Another server");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => other.close().closeAllConnections());
  await once(other, "listening");
  await page.goto(`http://127.0.0.1:${other.address().port}/console/`);
  expect(cookie).toContain("tenon-console");
  const url = `${origin}/console/rpc/tenon.v1.AdminService/GetStatus`;
  const request = { method: "POST", body: "{}", headers: { "content-type": "application/json" } };
  const fromPage = ([url, request]) =>
    fetch(url, { ...request, credentials: "include" }).then(
      ({ status }) => status,
      () => "blocked",
    );
  expect(await page.evaluate(fromPage, [url, request])).toBe("blocked");
  expect((await fetch(url, { ...request, headers: { ...request.headers, cookie } })).status).toBe(401);
});

test("the page runs no script that is put into it", async () => {
  const page = await broker.open("/", { expectedErrors: [/Content Security Policy/] });
  const blocked = await page.evaluate(
    () =>
      new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", ({ blockedURI }) => resolve(blockedURI));
        document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
      }),
  );
  expect([blocked, await page.evaluate(() => window.ran)]).toEqual(["inline", undefined]);
});

test("a session that the operator ends is asked to sign in again", async () => {
  const page = await broker.open("/plugins");
  await broker.stub(ConsoleService).endConsoleSessions({ which: { case: "all", value: true } });
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await shown(page.getByText("Your session has ended"));
  await gone(navigation(page));
});
