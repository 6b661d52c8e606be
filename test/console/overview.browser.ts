import { expect, test } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { lab } from "../support/lab.js";
import { consoleBroker, gone, screenshot, shown } from "./support.js";

const broker = consoleBroker({ files: { "config.yaml": "rules: [{ tools: shop.info, then: ask }]" } });

test("a new home shows three steps, and a busy one what needs attention", async () => {
  const page = await broker.open("/overview");
  const region = (name) => page.getByRole("region", { name, exact: true });
  await shown(page.getByText("All is well"));
  await expect.poll(() => region("First steps").getByRole("listitem").count()).toBe(3);
  await screenshot(page, "overview-new");

  broker.write(lab("shop"));
  for await (const _ of broker.admin.loadPlugin({ name: "shop" }));
  await shown(region("Plugins").getByRole("link", { name: /shop.*active/ }));
  await broker.token("agent");
  for (let count = 0; count < 8; count++) await broker.call("shop.echo");
  await expect(broker.call("shop.fail", { code: 9, message: "No stock" })).rejects.toThrow("No stock");
  const held = broker.call("shop.info");
  await shown(region("Waiting for approval").getByRole("link", { name: /shop\.info/ }));
  await page.getByRole("link", { name: "6h" }).click();
  await shown(page.getByRole("heading", { name: "The last 6 hours" }));
  await page.reload();
  await shown(page.getByRole("heading", { name: "The last 6 hours" }));
  await shown(page.getByRole("link", { name: "Calls 9" }));
  await shown(page.getByRole("link", { name: "1 call waits for approval" }));
  await shown(page.getByRole("link", { name: "11.1% of calls failed or timed out" }));
  await gone(region("First steps"));
  const bar = region("Calls").getByRole("link", { name: /Failed or timed out: 1/ });
  await bar.focus();
  await screenshot(page, "overview");

  const approvals = broker.stub(ApprovalService);
  await approvals.approveCall({ id: (await approvals.listApprovals({})).approvals[0].id });
  await held;
  await shown(page.getByText("No call is waiting"));
  await bar.press("Enter");
  await shown(page.getByRole("link", { name: /shop\.fail.*No stock/ }));
  expect(page.url()).toMatch(/calls\?since=.*&until=/);
});
