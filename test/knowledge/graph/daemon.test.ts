import { afterAll, beforeAll, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { SearchService } from "#gen/search";
import { startBroker, TestBroker } from "../../support/broker.js";
import { exported, fileOf, imported, line } from "../archive/support.js";

const broker = new TestBroker();
const EXACT = '{"pages":9007199254740993}';
let [ada, notes, charles, wrote] = [];

beforeAll(async () => {
  const graph = (await broker.start()).stub(GraphService);
  const { id } = await graph.createTemplate({
    name: "Paper",
    type: "node",
    schemaJson: '{"required":["pages"]}',
  });
  ada = await graph.createNode({ label: "Ada", templateId: "person" });
  notes = await graph.createNode({ label: "Notes", templateId: id, propertiesJson: EXACT });
  charles = await graph.createNode({ label: "Charles", templateId: "person" });
  wrote = await graph.createEdge({ label: "wrote", sourceNodeId: ada.id, targetNodeId: notes.id });
  await graph.createEdge({ label: "read", sourceNodeId: charles.id, targetNodeId: notes.id });
});
afterAll(() => broker.close());

const graphCli = (...args) => broker.cli(["graph", ...args]);

test("the command line lists by filter, and says how to go on", async () => {
  const [nodes, edges, templates] = await Promise.all([
    graphCli("nodes", "--template", "person", "--limit", "1"),
    graphCli("edges", "--from", charles.id, "--json"),
    graphCli("templates", "--type", "node", "--after", "document"),
  ]);
  expect(nodes.stdout).toMatch(new RegExp(`^ID .*\n${ada.id} +person +operator +Ada\n$`));
  expect(nodes.stderr).toContain(`--after ${ada.id}`);
  expect(JSON.parse(edges.stdout)).toMatchObject([{ label: "read", properties: {} }]);
  expect(templates.stdout).toMatch(/^ID .*\nconcept .*\n\S+ +Paper .*\n$/);
});

test("the command line shows any item", async () => {
  const [node, edge, absent] = await Promise.all([
    graphCli("show", notes.id, "--json"),
    graphCli("show", wrote.id),
    graphCli("show", "nothing"),
  ]);
  expect(node.stdout).toContain('"pages": 9007199254740993');
  expect(edge.stdout).toMatch(new RegExp(`from +${ada.id}\nto +${notes.id}\nlabel +wrote`));
  expect(absent.stderr).toContain("No node, edge or template nothing was found");
  expect(absent.code).not.toBe(0);
});

test("the command line shows neighbours and paths with the way that each edge points", async () => {
  const [around, path, none] = await Promise.all([
    graphCli("neighbours", ada.id, "--depth", "2"),
    graphCli("path", ada.id, charles.id),
    graphCli("path", ada.id, charles.id, "--direction", "out"),
  ]);
  expect(around.stdout).toMatch(/ 1 +Ada -\[wrote\]-> Notes\n.* 2 +Notes <-\[read\]- Charles\n$/);
  expect(path.stdout).toBe(
    `${ada.id}  Ada\n${notes.id}  -[wrote]-> Notes\n${charles.id}  <-[read]- Charles\n`,
  );
  expect(none).toMatchObject({ stdout: "", stderr: "There is no path between them.\n" });
});

test("an export moves the whole graph, and a second import undoes no change", async () => {
  const file = await exported(broker);
  const other = await startBroker();
  const graph = other.stub(GraphService);
  expect(Number((await imported(other, file)).added)).toBe(6);
  expect(await exported(other)).toBe(file);
  expect(await graph.getNode({ id: notes.id })).toEqual(notes);
  const { hits } = await other.stub(SearchService).search({ query: "note", corpora: ["nodes"] });
  expect(hits).toMatchObject([{ id: notes.id, metadataJson: expect.stringContaining(EXACT) }]);
  await graph.updateNode({ id: ada.id, label: "Lovelace" });
  expect(Number((await imported(other, file)).added)).toBe(0);
  expect((await graph.getNode({ id: ada.id })).label).toBe("Lovelace");
});

test("an import holds the graph to the rules of a write, and names the line", async () => {
  const before = await exported(broker);
  const element = (type, serial, fields) =>
    line(type, serial, { updatedAt: "2026-01-01T00:00:00Z", label: "x", propertiesJson: "{}", ...fields });
  const good = element("graph_node", 1);
  for (const [fault, type, fields] of [
    ["must not be empty", "graph_node", { label: "" }],
    ["not valid JSON", "graph_node", { propertiesJson: "{" }],
    ['"pages" is missing', "graph_node", { templateId: notes.templateId }],
    ["its template is neither", "graph_node", { templateId: "poem" }],
    ["a different node", "graph_node", { id: ada.id }],
    [`the node ${wrote.id} is neither`, "graph_edge", { sourceNodeId: good.id, targetNodeId: wrote.id }],
  ]) {
    await expect(imported(broker, fileOf([good, element(type, 2, fields)]))).rejects.toThrow(
      new RegExp(`Line 3: .*${fault}`),
    );
  }
  expect(await exported(broker)).toBe(before);
});
