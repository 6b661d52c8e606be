import { describe, expect, test } from "vitest";
import { allPages } from "#sdk/services/pages";
import { stringifyExact } from "../../../broker/base/json/exact.js";
import { nodeCorpus } from "../../../broker/knowledge/graph/corpus.js";
import { Ranker } from "../../../broker/knowledge/search/ranker.js";
import { openMemory, refusedPaths } from "../../support/memory.js";

const BOOK = {
  name: "Book",
  type: "node",
  schemaJson: '{"properties":{"isbn":{"type":"integer","maximum":9007199254740993}},"required":["isbn"]}',
};

const link = (as, from, to, fields = {}) =>
  as.createEdge({ label: "to", sourceNodeId: from.id, targetNodeId: to.id, ...fields });
const labels = (items) => items.map(({ label }) => label);
const refusal = (request) =>
  Promise.resolve()
    .then(request)
    .then(
      () => "accepted",
      ({ reason }) => reason,
    );

async function found({ store, trust }, text) {
  const ids = [];
  const query = { text, kinds: [], context: undefined, limit: 10 };
  for await (const hits of new Ranker(store, trust).ranked([{ stack: "default", corpus: "nodes" }], query)) {
    ids.push(...hits.map(({ itemId }) => itemId));
  }
  return ids;
}

describe("nodes and edges", () => {
  test("are attributed, and keep their text and numbers as written", async () => {
    const { plugin, operator, store } = await openMemory();
    const fields = { label: "a'\0\"; drop 猫", propertiesJson: '{"n":9007199254740993,"price":1.10}' };
    const node = await plugin("shelf").createNode(fields);
    expect(node).toMatchObject({ ...fields, source: "plugin:shelf" });
    expect(await operator.getNode({ id: node.id })).toEqual(node);
    expect((await operator.listNodes({ label: fields.label })).nodes).toEqual([node]);
    const item = (await nodeCorpus(store).read("default", [node.id], () => true)).get(node.id);
    expect(item.text).toBe(`${fields.label}\n9007199254740993\n1.10`);
    expect(stringifyExact(item.metadata.properties)).toBe(fields.propertiesJson);
  });

  test("an update changes only what it gives, and search follows", async () => {
    const parts = await openMemory();
    const { operator } = parts;
    const { id } = await operator.createNode({
      label: "Ada",
      templateId: "person",
      propertiesJson: '{"a":["engines"]}',
    });
    expect(await operator.updateNode({ id, label: "Lovelace" })).toMatchObject({
      templateId: "person",
      propertiesJson: '{"a":["engines"]}',
    });
    expect([await found(parts, "ada"), await found(parts, "engine")]).toEqual([[], [id]]);
    await operator.updateNode({ id, templateId: "", propertiesJson: "" });
    const { label, templateId, propertiesJson } = await operator.getNode({ id });
    expect([label, templateId, propertiesJson]).toEqual(["Lovelace", undefined, "{}"]);
    await operator.deleteNode({ id });
    expect(await found(parts, "lovelace")).toEqual([]);
  });

  test("anyone links to a node, but only its source and the operator change it", async () => {
    const { plugin, operator } = await openMemory();
    const [mine, other] = [plugin("mine"), plugin("other")];
    const [a, b] = [await mine.createNode({ label: "a" }), await other.createNode({ label: "b" })];
    const edge = await link(other, b, a);
    await link(other, a, b);
    await link(other, b, b, { label: "loop" });
    const template = await mine.createTemplate(BOOK);
    for (const request of [
      () => other.updateNode({ id: a.id, label: "x" }),
      () => other.deleteNode({ id: a.id }),
      () => mine.updateEdge({ id: edge.id, label: "x" }),
      () => mine.deleteEdge({ id: edge.id }),
      () => other.updateTemplate({ id: template.id, name: "x" }),
      () => other.deleteTemplate({ id: template.id }),
    ]) {
      expect(await refusal(request)).toBe("GRAPH_ITEM_NOT_OWN");
    }
    expect(await operator.updateEdge({ id: edge.id, label: "x" })).toMatchObject({
      label: "x",
      source: "plugin:other",
    });
    await mine.deleteNode({ id: a.id });
    expect(labels((await operator.listEdges()).edges)).toEqual(["loop"]);
    expect(await refusal(() => link(other, b, a))).toBe("NODE_NOT_FOUND");
  });

  test("come in pages, oldest first, by filter, and by id in the order asked", async () => {
    const { operator } = await openMemory();
    const nodes = await Promise.all(
      Array.from({ length: 110 }, (_, n) =>
        operator.createNode({ label: `${n}`, templateId: n % 10 ? undefined : "concept" }),
      ),
    );
    for (const pageSize of [0, 55, 101, 110]) {
      const listed = await allPages(
        (pageToken) => operator.listNodes({ pageSize, pageToken }),
        (page) => page.nodes,
      );
      expect(listed).toEqual(nodes);
    }
    expect(await operator.countNodes({ templateId: "concept" })).toEqual({ count: 11 });
    const [a, b, c] = nodes;
    const edges = [await link(operator, a, b), await link(operator, a, c), await link(operator, b, c)];
    expect((await operator.listEdges({ targetNodeId: c.id })).edges).toEqual(edges.slice(1));
    expect(await operator.countEdges({ sourceNodeId: a.id, targetNodeId: b.id })).toEqual({ count: 1 });
    expect(labels((await operator.getNodes({ ids: [c.id, "absent", a.id] })).nodes)).toEqual(["2", "0"]);
  });

  test("large ones shorten a page, and an answer without pages is refused past the limit", async () => {
    const { operator } = await openMemory();
    const propertiesJson = `{${" ".repeat(1024 * 1024 - 2)}}`;
    const nodes = await Promise.all(
      ["a", "b", "c"].map((label) => operator.createNode({ label, propertiesJson })),
    );
    expect((await operator.listNodes()).nextPageToken).toBe(nodes.map(({ id }) => id).sort()[1]);
    expect(await refusal(() => operator.getNodes({ ids: Array(17).fill(nodes[0].id) }))).toBe(
      "GRAPH_ANSWER_TOO_LARGE",
    );
  });

  test("bad input is refused by field, and stores nothing", async () => {
    const { operator } = await openMemory();
    for (const [rpc, request, paths] of [
      ["createNode", { label: " " }, ["/label"]],
      [
        "createNode",
        { label: "x".repeat(1025), propertiesJson: " ".repeat(2 ** 20 + 1) },
        ["/label", "/properties_json"],
      ],
      ["createTemplate", { name: "", type: "Node" }, ["/name", "/type"]],
      ["listNodes", { pageToken: "x" }, ["/page_token"]],
      ["getEdges", { ids: Array(1001).fill("x") }, ["/ids"]],
      ["getNeighbours", { depth: 0, limit: 10_001, direction: "up" }, ["/depth", "/limit", "/direction"]],
    ]) {
      expect(await refusedPaths(Promise.resolve(request).then(operator[rpc]))).toEqual(paths);
    }
    for (const propertiesJson of ["[]", "{", '{"a":1,"a":2}']) {
      expect(await refusal(() => operator.createNode({ label: "a", propertiesJson }))).toBe(
        "INVALID_PROPERTIES",
      );
    }
    expect(await refusal(() => operator.createTemplate({ ...BOOK, schemaJson: '{"type":1}' }))).toBe(
      "INVALID_SCHEMA",
    );
    expect(await operator.countNodes()).toEqual({ count: 0 });
  });

  test("belong to one stack, and go with it", async () => {
    const { operator, stacks, addStack, activate } = await openMemory();
    await addStack("work");
    const stackId = "work";
    const node = await operator.createNode({ label: "a", stackId });
    await link(operator, node, node, { stackId });
    await operator.createTemplate({ ...BOOK, stackId });
    expect(await refusal(() => link(operator, node, node))).toBe("NODE_NOT_FOUND");
    await stacks.delete("work");
    await addStack("work");
    const counts = [operator.countNodes, operator.countEdges, operator.countTemplates].map((rpc) =>
      rpc({ stackId }),
    );
    expect((await Promise.all(counts)).map(({ count }) => count)).toEqual([0, 0, 9]);
    await activate("");
    expect(await refusal(() => operator.listNodes())).toBe("NO_STACK");
    expect(await refusal(() => operator.createNode({ label: "a" }))).toBe("NO_STACK");
  });
});

describe("templates", () => {
  test("check properties exactly, on every write, and name the path", async () => {
    const { operator } = await openMemory();
    const templateId = (await operator.createTemplate(BOOK)).id;
    const book = await operator.createNode({
      label: "a",
      templateId,
      propertiesJson: '{"isbn":9007199254740993}',
    });
    const plain = await operator.createNode({ label: "b" });
    for (const request of [
      () => operator.createNode({ label: "c", templateId, propertiesJson: '{"isbn":9007199254740994}' }),
      () => operator.updateNode({ id: book.id, propertiesJson: "{}" }),
      () => operator.updateNode({ id: plain.id, templateId }),
    ]) {
      await expect(request()).rejects.toMatchObject({
        reason: "INVALID_PROPERTIES",
        violations: [{ path: "/isbn" }],
      });
    }
    expect(await refusal(() => link(operator, book, plain, { templateId }))).toBe("WRONG_TEMPLATE_TYPE");
    expect(await refusal(() => operator.createNode({ label: "c", templateId: "x" }))).toBe(
      "TEMPLATE_NOT_FOUND",
    );
  });

  test("one in use changes only so that its users fit, and is deleted only by force", async () => {
    const { operator } = await openMemory();
    const { id } = await operator.createTemplate(BOOK);
    const node = await operator.createNode({ label: "a", templateId: id, propertiesJson: '{"isbn":1}' });
    await expect(operator.updateTemplate({ id, schemaJson: '{"required":["title"]}' })).rejects.toThrow(
      node.id,
    );
    expect(await operator.updateTemplate({ id, schemaJson: "" })).toMatchObject({
      name: "Book",
      schemaJson: "",
    });
    await operator.updateNode({ id: node.id, propertiesJson: '{"isbn":"none"}' });
    await expect(operator.deleteTemplate({ id })).rejects.toThrow("is used by 1 node.");
    await operator.deleteTemplate({ id, force: true });
    expect((await operator.getNode({ id: node.id })).templateId).toBeUndefined();
    expect(await refusal(() => operator.getTemplate({ id }))).toBe("TEMPLATE_NOT_FOUND");
  });

  test("the system's come first on pages of any size, work, and cannot change", async () => {
    const { operator } = await openMemory();
    const own = [
      await operator.createTemplate(BOOK),
      await operator.createTemplate({ name: "Cites", type: "edge" }),
    ];
    const { templates } = await operator.listTemplates();
    expect(templates.filter(({ isSystem }) => !isSystem)).toEqual(own);
    for (const pageSize of [1, 4, 9, 10]) {
      const pages = (pageToken) => operator.listTemplates({ pageSize, pageToken });
      expect(await allPages(pages, (page) => page.templates)).toEqual(templates);
    }
    expect(await operator.countTemplates({ type: "edge" })).toEqual({ count: 4 });
    const many = await operator.getTemplates({ ids: [own[0].id, "absent", "person"] });
    expect(many.templates.map(({ name }) => name)).toEqual(["Book", "person"]);
    const event = (start) => () =>
      operator.createNode({ label: "a", templateId: "event", propertiesJson: JSON.stringify({ start }) });
    const outcomes = await Promise.all(
      ["2026-01-01", "2026-01-01T10:00:00Z", "soon"].map(event).map(refusal),
    );
    expect(outcomes).toEqual(["accepted", "accepted", "INVALID_PROPERTIES"]);
    expect(await refusal(() => operator.updateTemplate({ id: "person", name: "x" }))).toBe("SYSTEM_TEMPLATE");
    expect(await refusal(() => operator.deleteTemplate({ id: "person", force: true }))).toBe(
      "SYSTEM_TEMPLATE",
    );
  });
});

test("distrust stops a source's writes and hides its work, until it is lifted", async () => {
  const parts = await openMemory();
  const [good, bad, { operator }] = [parts.plugin("good"), parts.plugin("bad"), parts];
  const [a, b] = [await good.createNode({ label: "a" }), await good.createNode({ label: "b" })];
  const spam = await bad.createNode({ label: "spam" });
  const template = await bad.createTemplate(BOOK);
  const edges = [await link(good, a, spam), await link(good, spam, b), await link(bad, a, b)];
  const seen = async () => [
    (await good.countNodes()).count,
    (await good.countEdges()).count,
    (await good.countTemplates()).count,
    (await good.listEdges()).edges.length,
    (await good.getEdges({ ids: edges.map(({ id }) => id) })).edges.length,
    (await good.getNeighbours({ nodeId: a.id })).nodes.length,
    (await good.findShortestPath({ fromNodeId: a.id, toNodeId: b.id })).nodes.length,
    (await found(parts, "spam")).length,
  ];
  const trustIn = (score) => operator.setTrust({ entity: "plugin:bad", domain: "memory", score });

  await trustIn(0.29);
  expect(await seen()).toEqual([2, 0, 9, 0, 0, 0, 0, 0]);
  for (const [request, reason] of [
    [() => bad.createNode({ label: "more" }), "TRUST_TOO_LOW"],
    [() => bad.deleteNode({ id: spam.id }), "TRUST_TOO_LOW"],
    [() => good.getNode({ id: spam.id }), "NODE_NOT_FOUND"],
    [() => good.getNeighbours({ nodeId: spam.id }), "NODE_NOT_FOUND"],
    [() => link(good, a, spam), "NODE_NOT_FOUND"],
    [() => good.createNode({ label: "c", templateId: template.id }), "TEMPLATE_NOT_FOUND"],
    [() => good.listNodes({ includeDistrusted: true }), "OPERATOR_ONLY"],
  ]) {
    expect(await refusal(request)).toBe(reason);
  }
  expect((await operator.listEdges({ includeDistrusted: true })).edges).toEqual(edges);

  await trustIn(0.3);
  expect(await seen()).toEqual([3, 3, 10, 3, 3, 2, 2, 1]);

  await trustIn(0);
  await operator.deleteNode({ id: spam.id });
  expect(labels((await operator.listNodes({ includeDistrusted: true })).nodes)).toEqual(["a", "b"]);
});
