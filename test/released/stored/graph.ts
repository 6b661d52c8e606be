import { expect } from "vitest";
import { GraphService } from "#gen/graph";
import { Code } from "#sdk";
import { AWKWARD, EXACT_JSON, kind, some } from "./kind.js";

export const graph = kind({
  name: "the graph",
  since: "0.1.0",
  async fill({ home }) {
    const service = home.stub(GraphService);
    const schemaJson = JSON.stringify({ type: "object", required: ["big"] });
    const town = await service.createTemplate({
      name: "Town",
      type: "node",
      description: AWKWARD,
      schemaJson,
    });
    const road = await service.createTemplate({ name: "Road", type: "edge" });
    const [system] = some(
      (await service.listTemplates({ type: "node" })).templates.filter((t) => t.isSystem),
    );
    const from = await service.createNode({
      label: "Bergen",
      templateId: town.id,
      propertiesJson: EXACT_JSON,
    });
    const via = await home.stub(GraphService, { as: "writer" }).createNode({ label: "Draft" });
    const to = await service.createNode({ label: "Ocean", templateId: system?.id });
    await service.updateNode({ id: via.id, label: AWKWARD, propertiesJson: '{"renamed":true}' });
    const paved = { templateId: road.id, propertiesJson: EXACT_JSON };
    await service.createEdge({ label: "leads to", sourceNodeId: from.id, targetNodeId: via.id, ...paved });
    await service.createEdge({ label: "borders", sourceNodeId: via.id, targetNodeId: to.id });
    return { town: town.id, from: from.id, via: via.id, to: to.id };
  },
  async read({ home }, { town, from, via, to }) {
    const service = home.stub(GraphService);
    const { templates } = await service.listTemplates({});
    return {
      // A later version may come with further system templates.
      templates: some(templates.filter(({ isSystem }) => !isSystem)),
      systemTemplate: (await service.getTemplate({ id: (await service.getNode({ id: to })).templateId }))
        .name,
      nodes: some((await service.listNodes({})).nodes),
      edges: some((await service.listEdges({})).edges),
      towns: await service.countNodes({ templateId: town }),
      neighbours: some((await service.getNeighbours({ nodeId: via })).nodes),
      path: some((await service.findShortestPath({ fromNodeId: from, toNodeId: to })).edges),
    };
  },
  tests: {
    async "a template still checks its nodes"({ home }, { town }) {
      const created = home.stub(GraphService).createNode({ label: "Empty", templateId: town });
      await expect(created).rejects.toMatchObject({ code: Code.InvalidArgument });
    },
    async "a node's source can delete it, and its edges go too"({ home }, { via }) {
      await home.stub(GraphService, { as: "writer" }).deleteNode({ id: via });
      expect((await home.stub(GraphService).listEdges({})).edges).toEqual([]);
    },
  },
});
