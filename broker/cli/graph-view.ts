import type { Edge, Node, Subgraph, Template } from "#gen/graph";
import { formatTime, print, printFields, printTable } from "./output.js";
import { oneLine } from "./printable.js";

export function printNodes(nodes: readonly Node[]): Promise<void> {
  return printTable({
    headings: ["ID", "TEMPLATE", "SOURCE", "LABEL"],
    rows: nodes.map(({ id, templateId = "", source, label }) => [id, templateId, source, label]),
    whenEmpty: "No nodes were found.",
  });
}

export function printEdges(edges: readonly Edge[]): Promise<void> {
  return printTable({
    headings: ["ID", "FROM", "TO", "SOURCE", "LABEL"],
    rows: edges.map((edge) => [edge.id, edge.sourceNodeId, edge.targetNodeId, edge.source, edge.label]),
    whenEmpty: "No edges were found.",
  });
}

export function printTemplates(templates: readonly Template[]): Promise<void> {
  return printTable({
    headings: ["ID", "NAME", "TYPE", "SOURCE", "DESCRIPTION"],
    rows: templates.map(({ id, name, type, source, description }) => [id, name, type, source, description]),
    whenEmpty: "No templates were found.",
  });
}

export function printItem(item: Node | Edge | Template): Promise<void> {
  const origin = {
    source: item.source,
    created: formatTime(item.createdAt),
    updated: formatTime(item.updatedAt),
  };
  if ("schemaJson" in item) {
    const { id, name, type, description, schemaJson } = item;
    return printFields({ template: id, name, type, description, ...origin, schema: schemaJson });
  }
  const head =
    "sourceNodeId" in item
      ? { edge: item.id, from: item.sourceNodeId, to: item.targetNodeId }
      : { node: item.id };
  const { label, templateId, propertiesJson } = item;
  return printFields({ ...head, label, template: templateId, ...origin, properties: propertiesJson });
}

/** A row for each edge, with the node that it led to. */
export function printNeighbours(start: Node, { nodes, edges }: Subgraph): Promise<void> {
  const reached = new Map([[start.id, { label: start.label, distance: 0 }]]);
  const labels = new Map(nodes.map(({ id, label }) => [id, label]));
  const rows = edges.map((edge) => {
    const [source, target] = [edge.sourceNodeId, edge.targetNodeId].map((id) => reached.get(id));
    const forward = (source?.distance ?? Infinity) < (target?.distance ?? Infinity);
    const [near, id] = forward ? [source, edge.targetNodeId] : [target, edge.sourceNodeId];
    const far = { label: labels.get(id) ?? "", distance: (near?.distance ?? 0) + 1 };
    reached.set(id, far);
    return [id, `${far.distance}`, `${near?.label} ${arrow(edge, forward)} ${far.label}`];
  });
  return printTable({ headings: ["ID", "DEPTH", "REACHED BY"], rows, whenEmpty: "It has no neighbours." });
}

export function printPath({ nodes, edges }: Subgraph): Promise<void> {
  const lines = nodes.map(({ id, label }, index) => {
    const edge = edges[index - 1];
    return oneLine(`${id}  ${edge ? `${arrow(edge, edge.targetNodeId === id)} ` : ""}${label}`);
  });
  return print(lines.join("\n"));
}

function arrow({ label }: Edge, forward: boolean): string {
  return forward ? `-[${label}]->` : `<-[${label}]-`;
}
