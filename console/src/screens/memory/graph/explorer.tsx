import { Button, NativeSelect, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { Waypoints } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { GraphService } from "#gen/graph";
import { keyOf, useRpc } from "../../../api/queries.js";
import { excerpt } from "../../../text/excerpt.js";
import { Panel } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { Picture } from "../picture/picture.js";
import { useStack } from "../stack.js";
import { NodeDetails } from "./node-details.js";
import { type Part, readPart } from "./subgraph.js";

const route = getRouteApi("/memory/graph");
const DEPTHS = [
  { value: "", label: "1 step away" },
  { value: "2", label: "2 steps away" },
  { value: "3", label: "3 steps away" },
];
const DIRECTIONS = [
  { value: "", label: "Both ways" },
  { value: "out", label: "Outgoing" },
  { value: "in", label: "Incoming" },
];

export function Explorer(): ReactNode {
  const [{ node, to, depth, direction }, navigate] = [route.useSearch(), useNavigate()];
  const view = { stackId: useStack(), node, to, depth, direction };
  const query = useQuery({
    queryKey: [...keyOf(GraphService), "part", view],
    queryFn: ({ signal }) => readPart(view, signal),
  });
  const set = (change: Record<string, string | undefined>): unknown =>
    navigate({ to: ".", search: (old: object) => ({ ...old, ...change }) });
  const name = excerpt(query.data?.nodes[0]?.label ?? "…", 40);
  const actions = node && (
    <>
      {!to && (
        <NativeSelect
          size="xs"
          aria-label="Depth"
          data={DEPTHS}
          value={depth ?? ""}
          onChange={({ target }) => set({ depth: target.value })}
        />
      )}
      <NativeSelect
        size="xs"
        aria-label="Direction"
        data={DIRECTIONS}
        value={direction ?? ""}
        onChange={({ target }) => set({ direction: target.value })}
      />
      <Button size="xs" variant="default" onClick={() => set(to ? { to: undefined } : { node: undefined })}>
        {to ? "Show neighbours" : "Overview"}
      </Button>
    </>
  );
  return (
    <Panel
      flush
      fill
      title={node ? `${to ? "Shortest path from" : "Around"} ${name}` : "Overview"}
      actions={actions}
    >
      <Loaded query={query}>
        {(part) =>
          part.nodes.length === 0 ? (
            <Empty icon={Waypoints} title="The graph is empty">
              Agents and plugins record people, places and things here, with tools such as graph.create_node.
            </Empty>
          ) : (
            <>
              <Drawing part={part} onOpen={(id) => set({ node: id, to: undefined })} />
              {node && <NodeDetails part={part} />}
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Drawing({ part, onOpen }: { readonly part: Part; onOpen(id: string): unknown }): ReactNode {
  const { node, to } = route.useSearch();
  const ids = [...new Set(part.nodes.flatMap(({ templateId }) => templateId ?? []))];
  const templates = useRpc(
    GraphService.method.getTemplates,
    { ids, stackId: useStack() },
    { enabled: ids.length > 0, keepPrevious: true },
  ).data?.templates;
  const diagram = useMemo(
    () => ({
      boxes: part.nodes.map(({ id, label, templateId }) => ({
        id,
        title: excerpt(label),
        caption: excerpt(templates?.find((each) => each.id === templateId)?.name ?? ""),
        isCurrent: id === node || id === to,
        opens: true,
      })),
      arrows: part.edges.map(({ sourceNodeId, targetNodeId, label }) => ({
        from: sourceNodeId,
        to: targetNodeId,
        label: excerpt(label),
      })),
    }),
    [part, templates, node, to],
  );
  const note = [
    to && part.edges.length === 0 && "No path leads to that node.",
    part.truncated &&
      (node
        ? `Only the nearest ${part.nodes.length} nodes are drawn.`
        : "This is the oldest part of the graph."),
    !node && "Choose a node to see what it is linked to.",
  ]
    .filter(Boolean)
    .join(" ");
  return (
    <>
      {note && (
        <Text size="xs" c="dimmed" px="md" py="xs" bg="var(--subtle)">
          {note}
        </Text>
      )}
      <Picture label="Graph" diagram={diagram} onOpen={onOpen} />
    </>
  );
}
