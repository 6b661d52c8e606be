import { Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Edge } from "#gen/graph";
import { excerpt } from "../../../text/excerpt.js";
import { JsonView } from "../../../ui/code-view.js";
import { TextLink } from "../../../ui/links.js";
import { Time } from "../../../ui/time.js";
import { SourceLink } from "../../access/source-link.js";
import { MAX_ARROWS } from "../picture/layout.js";
import classes from "./graph.module.css";
import type { Part } from "./subgraph.js";

const route = getRouteApi("/memory/graph");
const isEmpty = (json: string): boolean => /^\s*(\{\s*\})?\s*$/.test(json);

/** The chosen node's properties, and the picture's edges in words. */
export function NodeDetails({ part: { nodes, edges } }: { readonly part: Part }): ReactNode {
  const [search, [node]] = [route.useSearch(), nodes];
  if (!node) return null;
  const labels = new Map(nodes.map(({ id, label }) => [id, excerpt(label, 60)]));
  const end = (id: string): ReactNode =>
    id === node.id ? (
      labels.get(id)
    ) : (
      <TextLink to="/memory/graph" search={{ ...search, node: id, to: undefined }}>
        {labels.get(id) ?? id}
      </TextLink>
    );
  const line = ({ id, sourceNodeId, targetNodeId, label, propertiesJson }: Edge): ReactNode => (
    <li key={id} className="prose">
      {end(sourceNodeId)}{" "}
      <Text span c="dimmed">
        {excerpt(label, 60)} →
      </Text>{" "}
      {end(targetNodeId)}
      {!isEmpty(propertiesJson) && (
        <Text size="xs" c="dimmed" ff="monospace">
          {excerpt(propertiesJson)}
        </Text>
      )}
    </li>
  );
  return (
    <div className={classes.details}>
      <Stack gap="xs" p="md" miw={0}>
        <Text size="xs" c="dimmed">
          Made by <SourceLink source={node.source} />, <Time value={node.createdAt} />
        </Text>
        {isEmpty(node.propertiesJson) ? (
          <Text c="dimmed">It has no properties.</Text>
        ) : (
          <JsonView label="Properties" json={node.propertiesJson} />
        )}
      </Stack>
      <Stack component="ul" aria-label="Edges" gap={6} p="md" m={0} style={{ listStyle: "none" }}>
        {edges.slice(0, MAX_ARROWS).map(line)}
      </Stack>
    </div>
  );
}
