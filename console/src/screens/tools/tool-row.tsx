import { Badge, Group, Text } from "@mantine/core";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Tool, ToolDefinition } from "#gen/tools";
import { StateBadge } from "../../ui/state-badge.js";
import { useRuns } from "./runs.js";

export function ToolRow({
  tool,
  isRelated,
}: {
  readonly tool: Tool;
  readonly isRelated: boolean;
}): ReactNode {
  const { id, definition } = tool;
  const isRunning = useRuns().some((run) => run.tool === id && !run.end);
  return (
    <Link to="/tools/$id" params={{ id }} className="list-row">
      <div style={{ flex: 1, minWidth: 0 }}>
        <Text truncate>
          <Text span fw={600} mr={8}>
            <bdi>{definition?.title || id}</bdi>
          </Text>{" "}
          {definition?.title && (
            <Text span c="dimmed" ff="monospace" size="xs">
              {id}
            </Text>
          )}
        </Text>
        <Text c="dimmed" truncate>
          {definition?.description || "No description"}
        </Text>
      </div>
      {isRunning && <StateBadge tone="busy">Running</StateBadge>}
      {isRelated && <Badge flex="none">Related</Badge>}
      <Group gap="xs" visibleFrom="sm">
        <Traits definition={definition} />
      </Group>
    </Link>
  );
}

export function Traits({ definition }: { readonly definition: ToolDefinition | undefined }): ReactNode {
  return (
    <>
      {definition?.readOnly && <StateBadge tone="neutral">Read-only</StateBadge>}
      {definition?.destructive && <StateBadge tone="bad">Destructive</StateBadge>}
    </>
  );
}
