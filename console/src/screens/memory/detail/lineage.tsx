import { Text } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useMemo } from "react";
import type { GetLineageResponse, LineageSource } from "#gen/memory";
import { type Column, DataTable } from "../../../ui/data-table.js";
import { Panel } from "../../../ui/page.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { SourceLink } from "../../access/source-link.js";
import { Picture } from "../picture/picture.js";
import { useStack } from "../stack.js";
import { lineageDiagram } from "./lineage-diagram.js";

const EFFECTS: Readonly<Record<string, string>> = {
  hides: "Hides this memory",
  marks: "Makes this memory suspect",
  confirmed: "Does nothing, since this memory was confirmed",
};

const COLUMNS: Column<LineageSource>[] = [
  { title: "Source", cell: ({ source }) => <SourceLink source={source} /> },
  {
    title: "Now",
    cell: ({ distrusted }) => (
      <StateBadge tone={distrusted ? "bad" : "good"}>{distrusted ? "Distrusted" : "Trusted"}</StateBadge>
    ),
  },
  { title: "Distrust of it", cell: ({ effect }) => EFFECTS[effect] ?? effect },
];

export function Lineage({ lineage }: { readonly lineage: GetLineageResponse }): ReactNode {
  const [stack, navigate] = [useStack(), useNavigate()];
  const diagram = useMemo(() => lineageDiagram(lineage), [lineage]);
  const { sources = [], partial } = lineage.nodes[0] ?? {};
  const notes = [
    "Choose a memory to follow it further.",
    diagram.isCut && "Only the nearest inputs are drawn.",
    partial && "Its writer had read more than is kept.",
  ];
  const isDrawn = diagram.arrows.length > 0;
  return (
    <>
      <Panel
        title="Lineage"
        flush={isDrawn}
        actions={
          isDrawn && (
            <Text size="xs" c="dimmed">
              {notes.filter(Boolean).join(" ")}
            </Text>
          )
        }
      >
        {isDrawn ? (
          <Picture
            label="Lineage"
            diagram={diagram}
            maxHeightPx={480}
            onOpen={(id) => navigate({ to: "/memory/$id", params: { id }, search: { stack } })}
          />
        ) : (
          <Text c="dimmed">No other memory or input is on record as having gone into this one.</Text>
        )}
      </Panel>
      {sources.length > 0 && (
        <Panel title="Other sources that it depends on" flush>
          <DataTable
            label="Sources"
            rows={sources}
            columns={COLUMNS}
            rowKey={({ source, effect }) => `${source} ${effect}`}
            empty={null}
          />
        </Panel>
      )}
    </>
  );
}
