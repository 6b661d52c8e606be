import { expect, test } from "vitest";
import { parse } from "yaml";
import { WorkflowService } from "#gen/workflows";
import { rawPlugin } from "../support/raw-plugins.js";
import { button, consoleBroker, gone, screenshot, shown } from "./support.js";

const SHOP = `
  const object = (properties, required = []) => JSON.stringify({ type: "object", properties, required });
  let failures = 0;
  plugin.tools.find = ({ query }) => ({ best: query + " pot", hits: ["a", "b"] });
  plugin.tools.order = ({ item }) => ({ receipt: "Ordered " + item });
  plugin.tools.flaky = () => {
    if (failures++ === 0) throw { code: 14, message: "<b>The till is busy</b>" };
    return { paid: true };
  };
  plugin.definitions.find = {
    title: "Find Products",
    category: "Catalogue",
    inputSchemaJson: object({ query: { type: "string" } }, ["query"]),
    outputSchemaJson: object({ best: { type: "string" }, hits: { type: "array" } }),
  };
  plugin.definitions.order = {
    title: "Place Order",
    category: "Sales",
    inputSchemaJson: object({ item: { type: "string" }, count: { type: "integer" } }, ["item"]),
  };
`;

const broker = consoleBroker({
  files: { ...rawPlugin("shop", SHOP), "config.yaml": "rules: [{ tools: shop.info, then: ask }]" },
});
const workflows = () => broker.stub(WorkflowService);

const add = (yaml) => workflows().addWorkflow({ source: { yaml } });
const stored = async (name) => (await workflows().getWorkflow({ name })).yaml;
const twoSteps = (name) => `# Keep this note.
name: ${name}
steps:
  - id: find
    tool: shop.find
    input: { query: tea }   # and this one
  - id: order
    tool: shop.order
    input: { item: cup, count: 9007199254740993 }
`;

const field = (scope, name) => scope.getByRole("textbox", { name, exact: true });
const panel = (page, name) => page.getByRole("region", { name, exact: true });
const box = (page, id) => page.getByRole("button", { name: new RegExp(`^Step ${id}(,|$)`) });
const arrow = (page, name) => page.locator(`[aria-label="${name}"]`);
const drawn = (page, name) => arrow(page, name).waitFor({ state: "attached" });
const erased = (page, name) => arrow(page, name).waitFor({ state: "detached" });
const editor = (page) => field(page, "Workflow as YAML");
const inYaml = (page, text) => shown(editor(page).filter({ hasText: text }));
const runIs = (page, state) => shown(page.getByRole("status", { name: "State of the run" }).getByText(state));
const view = (page, name) => page.getByRole("radiogroup", { name: "View" }).getByText(name).click();

async function save(page) {
  await button(page, "Save").click();
  await gone(page.getByText("Unsaved changes"));
}

async function insert(page, into, group, choice) {
  await button(page, `Insert a value into ${into}`).click();
  await page
    .getByRole("menu")
    .getByRole("group", { name: group })
    .getByRole("menuitem", { name: choice })
    .click();
  await gone(page.getByRole("menu"));
}

async function replaceYaml(page, text) {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

test("a workflow is built from nothing with forms, saved and run", async () => {
  const page = await broker.open("/workflows");
  await shown(page.getByText("No workflows yet"));
  await screenshot(page, "workflows-empty");
  await page.getByRole("link", { name: "New workflow" }).first().click();
  await field(page, "Name").fill("restock");
  await screenshot(page, "workflows-new");

  await button(page, "Add step").click();
  await page.getByLabel("Category").selectOption("Catalogue");
  await gone(page.getByRole("button", { name: /Place Order/ }));
  await page.getByRole("button", { name: /Find Products/ }).click();
  await shown(button(page, "Step find, 1 problem"));
  await shown(page.locator('[data-field="/query"]').getByText(/required/));
  await screenshot(page, "workflows-problem");
  await insert(page, "query", "The workflow's input", "New input");

  await button(page, "Add step").click();
  await page.getByLabel("Search tools").fill("place ord");
  await shown(page.getByRole("button", { name: /Place Order/ }));
  await page.keyboard.press("Enter");
  await field(page, "item").pressSequentially("A: ");
  await insert(page, "item", "Step find", "best");
  await drawn(page, "order reads find");
  await field(page, "Only if").fill("size(steps.find.hits) > 0");
  await insert(page, "For each", "Step find", "hits");
  await insert(page, "count", "The loop", "index");
  await field(page, "Retries").fill("2");
  await shown(page.getByText("No problems"));
  await save(page);
  await page.waitForURL(/workflows\/restock/);
  expect(parse(await stored("restock"))).toEqual({
    name: "restock",
    input_schema: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    steps: [
      { id: "find", tool: "shop.find", input: { query: "{{ inputs.query }}" } },
      {
        id: "order",
        tool: "shop.order",
        if: "size(steps.find.hits) > 0",
        for_each: "{{ steps.find.hits }}",
        input: { item: "A: {{ steps.find.best }}", count: "{{ index }}" },
        retries: 2,
      },
    ],
  });

  await shown(button(page, "Remove the workflow"));
  await button(page, "Run").click();
  const dialog = page.getByRole("dialog");
  await button(dialog, "Start the run").click();
  await shown(dialog.locator('[data-field="/query"]').getByText(/required/));
  await field(dialog, "query").fill("tea");
  await screenshot(page, "workflows-run-form");
  await button(dialog, "Start the run").click();
  await runIs(page, "succeeded");
  await shown(page.getByRole("figure", { name: "Output" }).filter({ hasText: "Ordered A: tea pot" }));
  await box(page, "order").click();
  await page.getByLabel("Item", { exact: true }).selectOption({ label: "order[1]: succeeded" });
  await shown(page.getByRole("figure", { name: "Input" }).filter({ hasText: '"count": 1' }));
});

test("steps are connected, renamed and removed by mouse and by keyboard, and the comments stay", async () => {
  await add(twoSteps("wiring"));
  const page = await broker.open("/workflows/wiring");
  await shown(page.getByText("No problems"));
  await box(page, "find").locator(".source").dragTo(box(page, "order").locator(".target"));
  await drawn(page, "order waits for find");
  await button(page, "Disconnect order from find").press("Enter");
  await erased(page, "order waits for find");
  await gone(page.getByText("Unsaved changes"));

  await box(page, "order").press("Enter");
  await shown(page.locator('[aria-label="Step order"][data-side-panel]:focus'));
  await field(page, "item").fill("{{ steps.find.best }}");
  await drawn(page, "order reads find");
  await box(page, "find").press("Enter");
  await field(panel(page, "Step find"), "Step id").fill("order");
  await shown(page.getByText("This name is taken"));
  await field(page, "Step id").fill("look");
  await page.keyboard.press("Enter");
  await drawn(page, "order reads look");
  await page.keyboard.press("ControlOrMeta+s");
  await gone(page.getByText("Unsaved changes"));
  expect(await stored("wiring")).toBe(
    twoSteps("wiring").replace("id: find", "id: look").replace("cup", '"{{ steps.look.best }}"'),
  );

  await button(page, "Disconnect order from look").press("Enter");
  await button(page.getByRole("dialog"), "Disconnect").click();
  await shown(button(page, "Step order, 1 problem"));
  await gone(page.getByRole("dialog"));
  await box(page, "order").click();
  await field(panel(page, "Step order"), "After").pressSequentially("loo");
  await page.getByRole("option", { name: "look" }).click();
  await drawn(page, "order waits for look");
  await box(page, "look").press("Delete");
  await button(page.getByRole("dialog"), "Remove").click();
  await gone(box(page, "look"));
  await gone(page.getByRole("dialog"));
  await box(page, "order").press("ControlOrMeta+z");
  await drawn(page, "order waits for look");
  await inYaml(page, "# and this one");

  await page.getByRole("link", { name: "Workflows" }).last().click();
  await shown(page.getByText("Discard your changes?"));
});

test("the canvas follows the YAML, and a problem is shown at its step, field and line", async () => {
  await add(twoSteps("typing"));
  const page = await broker.open("/workflows/typing", { colorScheme: "dark" });
  await replaceYaml(
    page,
    twoSteps("typing").replace("9007199254740993", "many").replace("id: find", "id: seek"),
  );
  await shown(box(page, "seek"));
  await shown(button(page, "Step order, 1 problem"));
  await shown(page.locator(".cm-line", { has: page.locator(".cm-lintRange-error"), hasText: "many" }));
  await panel(page, "Problems")
    .getByRole("button", { name: /line\s9/ })
    .click();
  await shown(page.locator('[data-field="/count"]').getByText(/integer/));
  await screenshot(page, "workflows-dark");
  await field(page, "count").fill("18446744073709551615");
  await inYaml(page, "count: 18446744073709551615 }");

  await replaceYaml(page, "steps: [");
  await shown(page.getByText("The YAML cannot be read"));
  await shown(box(page, "seek"));
  await button(page, "Undo").click();
  await shown(page.getByText("No problems"));

  await replaceYaml(page, "name: typing\nsteps: [{ id: inner, tool: workflow.later }]\n");
  await shown(panel(page, "Problems").getByText("workflow.later"));
  await add(twoSteps("later"));
  await shown(page.getByText("No problems"));
});

test("a step that is chosen is found in a long text, and the canvas keeps the zoom that it was given", async () => {
  const steps = Array.from(
    { length: 4 },
    (_, index) => `${"  # A note.\n".repeat(40)}  - { id: s${index}, tool: shop.echo }\n`,
  );
  await add(`\uFEFFname: long\nsteps:\n${steps.join("")}`.replaceAll("\n", "\r\n"));
  const page = await broker.open("/workflows/long?step=1");
  const highlighted = page.locator(".cm-highlightedLine");
  await shown(highlighted.filter({ hasText: "id: s0" }));
  const zoom = () =>
    page.locator(".react-flow__viewport").evaluate((each) => new DOMMatrix(each.style.transform).a);
  // Four boxes side by side do not fit at their full size.
  await expect.poll(zoom, { timeout: 30_000 }).toBeLessThan(1);
  const zoomIn = page.getByRole("button", { name: "Zoom in" });
  // Each press zooms by a fifth, up to a limit.
  for (let presses = 0; presses < 10; presses++) await zoomIn.dispatchEvent("click");
  await box(page, "s3").press("Enter");
  await shown(highlighted.filter({ hasText: "id: s3" }));
  await button(page, "Hide the YAML").click();
  await field(panel(page, "Step s3"), "Retries").fill("1");
  await save(page);
  expect(await stored("long")).toBe(
    `name: long\nsteps:\n${steps.join("").replace("s3, tool: shop.echo", "$&, retries: 1")}`,
  );
  expect(await zoom()).toBe(1.5);
});

test("a draft outlasts the daemon, and a workflow that was removed meanwhile is saved again", async () => {
  await add(twoSteps("away"));
  const page = await broker.open("/workflows/away?step=2");
  await field(page, "item").fill("mat");
  await shown(page.getByText("No problems"));
  await workflows().removeWorkflow({ name: "away" });
  await broker.whileAway(async () => {
    await shown(page.getByText("The daemon is away"));
    await field(page, "item").fill("mate");
  });
  await shown(page.getByText("Removed", { exact: true }));
  await shown(page.getByText("No problems"));
  await button(page, "Save").click();
  await button(page, "Save it again").click();
  await gone(page.getByText("Removed", { exact: true }));
  expect(await stored("away")).toBe(twoSteps("away").replace("cup", "mate"));
});

test("saving loses nobody's edit, and a workflow is renamed and removed", async () => {
  await add(twoSteps("shared"));
  await add(twoSteps("taken"));
  const page = await broker.open("/workflows/shared?panel=settings");
  await field(page, "Description").fill("Mine");
  const theirs = `${twoSteps("shared")}description: Theirs\n`;
  await add(theirs);
  await button(page, "Save").click();
  await shown(page.getByRole("figure", { name: "Saved version" }).filter({ hasText: "Theirs" }));
  await screenshot(page, "workflows-conflict");
  expect(await stored("shared")).toBe(theirs);
  await button(page, "Replace it with yours").click();
  await gone(page.getByText("Unsaved changes"));
  expect(await stored("shared")).toContain("description: Mine");

  await field(page, "Name").fill("taken");
  await button(page, "Save").click();
  await shown(page.getByText("There is already a workflow called taken"));
  await button(page, "Keep editing").click();
  await field(page, "Name").fill("moved");
  await button(page, "Save").click();
  await button(page.getByRole("dialog", { name: "Remove shared?" }), "Remove").click();
  await shown(page.getByText("shared is removed"));
  await button(page, "Remove the workflow").click();
  await button(page.getByRole("dialog", { name: "Remove moved?" }), "Remove").click();
  await shown(page.getByRole("link", { name: /^taken/ }));
  const { workflows: left } = await workflows().listWorkflows({});
  expect(left.filter(({ name }) => ["shared", "moved"].includes(name))).toEqual([]);
  expect(await stored("taken")).toBe(twoSteps("taken"));
});

test("a run is watched live, through a reload, with its retries, and another is stopped", async () => {
  await add(`name: checkout
input_schema: { type: object, properties: { gate: { type: string, default: first } } }
steps:
  - { id: pay, tool: shop.flaky, retries: 2 }
  - { id: pack, tool: shop.wait, depends_on: pay, input: { gate: "{{ inputs.gate }}" } }
  - { id: gift, tool: shop.echo, depends_on: pay, if: false }
  - { id: ship, tool: shop.echo, depends_on: pack, input: { parcel: 9007199254740993 } }
`);
  const page = await broker.open("/workflows/checkout");
  await button(page, "Run").click();
  await button(page, "Start the run").click();
  await shown(button(page, "Step pack, running"));
  await button(page, "Step pay, succeeded").click();
  await shown(page.getByText("2 attempts"));
  await page.reload();
  await shown(page.getByRole("list", { name: "Attempts" }).getByText("<b>The till is busy</b>"));
  await shown(button(page, "Step gift, skipped"));
  await screenshot(page, "workflows-run");
  await button(page, "Step ship, waiting").click();
  broker.write({ first: "" });
  await shown(page.getByRole("figure", { name: "Output" }).filter({ hasText: "9007199254740993" }));

  await button(page, "Run again").click();
  await field(page, "gate").fill("second");
  await button(page, "Start the run").click();
  await shown(button(page, "Step pack, running"));
  await button(page, "Stop").click();
  await button(page, "Stop the run").click();
  await runIs(page, "cancelled");
  broker.write({ second: "" });

  await page.getByRole("link", { name: "Workflows" }).last().click();
  await shown(page.getByRole("heading", { name: "Saved workflows" }));
  await view(page, "Runs");
  await shown(page.getByRole("link", { name: /succeeded checkout/ }));
  await screenshot(page, "workflows-runs");
  await page.getByLabel("State").selectOption("cancelled");
  await gone(page.getByRole("link", { name: /succeeded/ }).first());
  await page.getByRole("link", { name: /cancelled checkout/ }).click();
  await shown(page.getByRole("heading", { name: "Run of checkout" }));
  await shown(button(page, "Step pay, succeeded"));
});

test("a step that waits for approval says so, and leads to the request", async () => {
  await add("name: asking\nsteps: [{ id: peek, tool: shop.info }]\n");
  const page = await broker.open("/workflows/asking");
  await button(page, "Run").click();
  await button(page, "Start the run").click();
  await button(page, "Step peek, running").click();
  await page.getByRole("link", { name: "Open the request" }).click();
  await page.waitForURL(/approvals\/./);
  await shown(page.getByText("shop.info").first());
});

test("inputs, the output, a trigger and its secret are set, and the trigger is paused and fired", async () => {
  await add(twoSteps("hooked"));
  const page = await broker.open("/workflows/hooked");
  await button(page, "Output").click();
  await button(page, "Add a field").click();
  await insert(page, "Value", "Step find", "best");
  await button(page, "Start").click();
  await button(page, "Add an input").click();
  await field(page, "Name").fill("title");
  await page.keyboard.press("Enter");
  await button(page, "Add a trigger: Schedule").click();
  await field(page, "Cron pattern").fill("often");
  await shown(page.getByRole("group", { name: "Trigger 1" }).getByText(/is not a schedule/));
  await screenshot(page, "workflows-start");
  await button(page, "Remove trigger 1").click();
  await button(page, "Add a trigger: Webhook").click();
  await field(page, "Name of the signing secret").fill("HOOK");
  await field(page, "title").fill("{{ event.body.title }}");
  await shown(page.getByText(/The secret HOOK .* is missing/));
  await save(page);
  await button(page, "Settings").click();
  await field(page, "Key").fill("HOOK");
  await page.getByLabel("Value", { exact: true }).fill("c2VjcmV0LXZhbHVl");
  await page.keyboard.press("Enter");
  await shown(button(page, "Delete the secret HOOK"));
  await gone(page.getByText(/The secret HOOK .* is missing/));

  await view(page, "Triggers");
  await button(page, "Pause all").click();
  await shown(button(page, "Resume all"));
  await screenshot(page, "workflows-triggers");
  await button(page, "Fire trigger 1").click();
  await field(page, "Event").press("ControlOrMeta+a");
  await page.keyboard.insertText('{"body": {"title": "A trial"}}');
  await button(page, "Fire").click();
  await shown(page.getByRole("figure", { name: "Input" }).filter({ hasText: "A trial" }));
  await shown(page.getByRole("figure", { name: "Output" }).filter({ hasText: '"result": "tea pot"' }));
});

test("a client cannot save, but runs its own draft and keeps it meanwhile", async () => {
  await add(twoSteps("lent"));
  const page = await broker.open("/workflows/lent?step=1", { token: await broker.token("agent") });
  await field(page, "query").fill("coffee");
  await inYaml(page, "coffee");
  await shown(page.getByText("Only the operator can save changes"));
  for (const name of ["Save", "Remove the workflow"]) expect(await button(page, name).count()).toBe(0);
  await button(page, "Run").click();
  await button(page, "Start the run").click();
  await button(page, "Step find, succeeded").click();
  await shown(page.getByRole("figure", { name: "Output" }).filter({ hasText: "coffee pot" }));
  await view(page, "Build");
  await inYaml(page, "coffee");
  expect(await stored("lent")).toBe(twoSteps("lent"));
});
