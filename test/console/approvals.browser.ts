import { expect, test } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { ToolService } from "#gen/tools";
import { Channel } from "#sdk/wire/channel";
import { rule } from "../policy/approvals/support.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { button, consoleBroker, gone, PHONE, screenshot, shown } from "./support.js";

const BANK = `
  plugin.tools.transfer = plugin.tools.echo;
  plugin.definitions.transfer = { title: "Transfer money", destructive: true };
`;
const broker = consoleBroker({
  files: rawPlugin("bank", BANK),
  config: { rules: [rule("ask", { tools: "bank.transfer", reason: "Money leaves the account" })] },
});

const rows = (page) => page.getByRole("list", { name: "Waiting calls" }).getByRole("link");
const input = (page) => page.getByRole("figure", { name: "The whole input" });

/** Gives the call's output or error once it is settled, and the id that it waits under. */
async function ask(inputJson, token) {
  const channel = new Channel(broker.address, token ? { token } : { as: "agent" });
  const events = channel
    .stub(ToolService)
    .streamTool({ tool: "bank.transfer", inputJson })
    [Symbol.asyncIterator]();
  const id = (await events.next()).value.body.value.message.split(" ").at(-1);
  const result = events
    .next()
    .then(
      ({ value }) => value.body.value,
      (error) => error,
    )
    .finally(() => channel.close());
  return { id, result, leave: () => channel.close() };
}

test("with only `approve`, at a phone's width, calls appear unprompted and are approved or denied", async () => {
  const token = await broker.token("desk", { permissions: ["approve"] });
  const page = await broker.open("/", { token, ...PHONE });
  await shown(page.getByText("No call waits for approval"));
  await screenshot(page, "approvals-empty");
  const inputJson = `{"account":9007199254740993,"amount":10.10,"note":"<b>Rent</b> ${"x".repeat(80)}"}`;
  const first = await ask(inputJson);
  await shown(rows(page).getByText("client:agent asks to call bank.transfer"));
  const second = await ask('{"amount":5000}');
  await shown(rows(page).getByText("5000"));
  await screenshot(page, "approvals-phone-list");

  await rows(page).filter({ hasText: "Rent" }).click();
  await shown(page.getByText("Rule 1: Money leaves the account"));
  expect((await input(page).textContent()).replace(/\s/g, "")).toBe(inputJson.replace(/\s/g, ""));
  expect(await page.locator("#main").evaluate((main) => main.scrollWidth)).toBe(PHONE.viewport.width);
  await screenshot(page, "approvals-phone");
  await button(page, "Approve").click();
  expect(await first.result).toBe(inputJson);
  await shown(page.getByText("Approved by client:desk"));

  await page.getByRole("link", { name: "Review the next call" }).click();
  await shown(input(page).getByText("5000"));
  await page.getByLabel("Reason").fill("Too much");
  await button(page, "Deny").click();
  expect((await second.result).message).toContain("denied by client:desk: Too much");
  await page.reload();
  await shown(page.getByText("Denied by client:desk"));
  await screenshot(page, "approvals-phone-denied");
});

test("the navigation counts them on any screen, and one that is withdrawn loses its buttons", async () => {
  const page = await broker.open("/tools");
  const call = await ask('{"to":"Lowick Manor","amount":120}');
  await page.getByRole("link", { name: "Approvals 1 waiting" }).click();
  await shown(rows(page));
  await screenshot(page, "approvals-list");
  await rows(page).click();
  await shown(button(page, "Approve"));
  call.leave();
  await shown(page.getByText("Withdrawn"));
  await gone(button(page, "Approve"));
  await gone(page.getByRole("img", { name: /waiting/ }));
});

test("nothing in an input can hide, move or pass for something else", async () => {
  const text = JSON.stringify({
    file: "invoice\u202efdp.exe",
    "to\u200b": "p\u0430ypal.example",
    tagged: "fine\u{e0041}",
    order: "אב 100 200 גד",
    script: 'cd /srv\n  "amount": 1,\nrm -r old',
  });
  const call = await ask(`${text.slice(0, -1)},"\\u0061mount":900}`);
  const page = await broker.open(`/approvals/${call.id}`, { colorScheme: "dark" });
  await shown(page.getByText("It has 3 characters that are invisible"));
  await shown(page.getByText("Destructive"));
  expect(await input(page).locator("mark").allTextContents()).toEqual([
    "U+202E",
    "U+200B",
    "p\u0430ypal",
    "U+E0041",
  ]);
  expect(await input(page).textContent()).toContain('"amount": 900');
  const [left100, left200] = await input(page).evaluate((figure) => {
    const node = figure.querySelector("bdi").nextSibling;
    return ["100", "200"].map((digits) => {
      const range = new Range();
      range.setStart(node, node.data.indexOf(digits));
      range.setEnd(node, node.data.indexOf(digits) + 3);
      return range.getBoundingClientRect().left;
    });
  });
  expect(left100).toBeLessThan(left200);
  await page.setViewportSize({ width: 1280, height: 1050 });
  await screenshot(page, "approvals-hidden-dark");
  await page.getByRole("switch", { name: "Escape all but ASCII" }).press("Space");
  await shown(input(page).getByText(String.raw`p\u0430ypal`));
  await broker.stub(ApprovalService).denyCall({ id: call.id });
  await shown(page.getByText("Denied by operator"));
});

test("an input too large for the list is shown whole, and its own caller cannot approve it", async () => {
  const token = await broker.token("both", { permissions: ["approve", "tools.call"] });
  const body = "A line of the letter. ".repeat(20_000);
  const call = await ask(JSON.stringify({ body, last: "end\u202e" }), token);
  const page = await broker.open("/approvals", { token });
  await rows(page).getByText("A large input").click();
  await shown(page.getByText("It has a character that is invisible"));
  const isWhole = (await input(page).textContent()) === `{\n  "body": "${body}",\n  "last": "end\\u202e"\n}`;
  expect(isWhole).toBe(true);
  await screenshot(page, "approvals-large");
  await button(page, "Approve").click();
  await shown(page.getByText("another has to decide"));
  call.leave();
});
