import { expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { answer, belief, newStack, note } from "./knowledge.js";
import { button, consoleBroker, gone, link, screenshot, shown } from "./support.js";

const broker = consoleBroker();

test("a memory is added, corrected, found, loaded and forgotten", async () => {
  const write = await newStack(broker, "work");
  await write(
    "scout",
    belief("Friday deploys fail more often", { tags: ["ops"] }),
    note("<img src=x> is text"),
  );
  const page = await broker.open("/memory");
  await shown(page.getByText("No memories yet"));
  await page.getByLabel("Stack", { exact: true }).selectOption("work");
  await shown(page.getByText("<img src=x> is text"));
  await screenshot(page, "memory-list");
  await link(page, "Add a memory").click();
  await shown(page.getByRole("heading", { name: "Add a memory" }));
  await page.getByLabel("Content").fill("The service listens on 8080");
  await page.getByLabel("Kind").selectOption("belief");
  await page.getByLabel("Confidence").fill("7");
  await button(page, "Save").click();
  await shown(page.getByLabel("Confidence").and(page.locator("[aria-invalid=true]")));
  await screenshot(page, "memory-add");
  await link(page, "Cancel").click();
  await answer(page, "Cancel");
  await page.getByLabel("Confidence").fill("0.9");
  await button(page, "Save").click();
  await link(page, "Correct").click();
  await page.getByLabel("Statement").fill("The service listens on 8443");
  await button(page, "Save").click();
  await shown(page.getByRole("figure", { name: "Lineage" }).getByText("corrected by"));

  await link(page, "Memory").last().click();
  await link(page, "Working memory").click();
  const text = await page.getByRole("figure", { name: "Working memory" }).textContent();
  expect([text.includes("on 8443"), text.includes("on 8080")]).toEqual([true, false]);
  await screenshot(page, "memory-working");
  await page.getByLabel("Budget in tokens").fill("5");
  await page.keyboard.press("Enter");
  await shown(page.getByText("Must be from 200 to"));
  await link(page, "Memories").click();
  await page.getByLabel("Search memories").fill("which service");
  await page.waitForURL(/q=which/);
  await page.reload();
  await page.getByRole("list", { name: "Matches" }).getByText("listens on 8443").click();
  await button(page, "Forget").click();
  await answer(page, "Forget");
  await shown(page.getByRole("list", { name: "Memories" }));
  expect((await broker.memory.searchMemories({ query: "8443", stackId: "work" })).results).toEqual([]);
});

test("a dispute is settled, a suspect memory confirmed, and its lineage followed", async () => {
  const write = await newStack(broker, "review");
  const [rumour] = await write("scraper", note("The office moves in May"));
  const [plan] = await write("operator", belief("Book the movers for May", { derivedFrom: [rumour] }));
  await write("planner", belief("Book the movers for June", { supersedes: [plan] }));
  await broker.trust.setTrust({ entity: "client:scraper", domain: "memory", score: 0.1 });
  const page = await broker.open("/memory?stack=review&show=suspect", {
    colorScheme: "dark",
    viewport: { width: 1280, height: 1000 },
  });
  await page.getByText("Book the movers for May").click();
  const input = page.getByRole("figure", { name: "Lineage" }).getByRole("button", { name: /office moves/ });
  await shown(input);
  await screenshot(page, "memory-detail");
  await button(page, "Confirm that it is right").click();
  await gone(button(page, "Confirm that it is right"));
  await button(page, "Accept").click();
  await shown(page.getByText("In effect"));
  const { memory } = await broker.memory.getMemory({ id: plan, stackId: "review" });
  expect([memory.suspect, memory.supersededBy.length]).toEqual([false, 1]);
  await input.press("Enter");
  await shown(page.getByText("No agent can read this"));

  await link(page, "Memory").last().click();
  await page.getByLabel("State").selectOption("hidden");
  const hidden = page.getByRole("listitem").filter({ has: page.getByText("Hidden", { exact: true }) });
  await expect.poll(() => hidden.allTextContents()).toEqual([expect.stringContaining("The office moves")]);
});

test("documents are dropped or chosen, read in another way, searched and deleted", async () => {
  await newStack(broker, "papers");
  const page = await broker.open("/memory/documents?stack=papers");
  const zone = page.getByRole("button", { name: /Drop files here/ });
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["Staff get 25 days of leave."], "handbook.md"));
    return transfer;
  });
  await zone.dispatchEvent("drop", { dataTransfer });
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), zone.click()]);
  await chooser.setFiles({
    name: "menu.txt",
    mimeType: "text/plain",
    buffer: Buffer.from("Café crème", "latin1"),
  });
  await shown(button(page, "Try again…"));
  await screenshot(page, "memory-documents");
  await button(page, "Try again…").click();
  await page.getByLabel("Encoding").fill("windows-1252");
  await answer(page, "Import");
  await shown(page.getByText("Imported", { exact: true }).nth(1));
  await button(page, "Delete handbook.md").click();
  await answer(page, "Delete");
  await gone(button(page, "Delete handbook.md"));
  await page.getByLabel("Search documents").fill("cafe");
  await shown(page.getByRole("list", { name: "Passages" }).getByText("Café crème"));
});

test("the graph is explored by neighbours and by a path", async () => {
  await newStack(broker, "people");
  const [graph, stackId] = [broker.stub(GraphService), "people"];
  const node = async (label, templateId) =>
    (await graph.createNode({ label, templateId, stackId, propertiesJson: '{"n":9007199254740993}' })).id;
  const [ada, notes, charles] = [
    await node("Ada", "person"),
    await node("Notes", "document"),
    await node("Charles", "person"),
  ];
  await graph.createEdge({ label: "wrote", sourceNodeId: ada, targetNodeId: notes, stackId });
  await graph.createEdge({ label: "read", sourceNodeId: charles, targetNodeId: notes, stackId });
  const page = await broker.open("/memory/graph?stack=people");
  const box = (name) => page.getByRole("figure", { name: "Graph" }).getByRole("button", { name });
  await box(/^Ada/).click();
  await shown(page.getByText("9007199254740993"));
  await shown(box(/^Notes/));
  await gone(box(/^Charles/));
  await link(page, "Find a path to Charles").click();
  await shown(box(/^Charles/));
  await screenshot(page, "memory-graph");
  await page.goBack();
  await shown(page.getByRole("heading", { name: "Around Ada" }));
});

test("a memory that cannot be saved while the daemon is away stays in its form", async () => {
  await newStack(broker, "outage");
  const page = await broker.open("/memory/new?stack=outage");
  await page.getByLabel("Content").fill("Written during a restart");
  const away = page.getByText("The daemon is away");
  await broker.whileAway(async () => {
    await button(page, "Save").click();
    await shown(page.getByText("NO_DAEMON"));
    await shown(away);
  });
  await gone(away);
  await button(page, "Save").click();
  await shown(page.getByRole("heading", { name: "Note" }));
  expect((await broker.memory.listMemories({ stackId: "outage" })).memories).toHaveLength(1);
});

test("a stack is made, made active and deleted", async () => {
  const page = await broker.open("/memory/stacks");
  const row = (name) => page.getByRole("row", { name });
  await page.getByLabel("Name of a new stack").fill("scratch");
  await button(page, "Create").click();
  for (const name of ["scratch", "default"]) {
    await row(name).getByRole("button", { name: "Make active" }).click();
    await answer(page, "Make active");
    await shown(row(name).getByText("Active", { exact: true }));
  }
  await screenshot(page, "memory-stacks");
  await row("scratch").getByRole("button", { name: "Delete" }).click();
  await answer(page, "Delete");
  await gone(row("scratch"));
});

test("a token that reads pages through its stack, and is offered no act", async () => {
  const write = await newStack(broker, "long");
  await write("operator", ...Array.from({ length: 130 }, (_, index) => note(`Entry ${index}`)));
  const token = await broker.token("reader", { permissions: ["memory.read"], stackIds: ["long"] });
  const page = await broker.open("/memory", { token });
  await shown(page.getByText("Entry 129"));
  expect(await page.getByRole("listitem").count()).toBeLessThan(50);
  expect(await page.locator("main nav a").allTextContents()).toEqual(["Memories", "Working memory"]);
  await page.waitForFunction(() => {
    document.querySelector(".virtual-list").scrollTop = 1e6;
    return document.querySelector("li[aria-posinset='130']");
  });
  await page.getByText("Entry 0").click();
  await shown(page.getByRole("heading", { name: "Note" }));
  expect(
    await page
      .locator("main")
      .getByText(/^(Correct|Forget|Lineage)$/)
      .count(),
  ).toBe(0);
});
