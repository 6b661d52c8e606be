import { SegmentedControl, Text } from "@mantine/core";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Plus, Search, Workflow as WorkflowIcon } from "lucide-react";
import { type ReactNode, useEffect, useMemo } from "react";
import { TriggerService } from "#gen/triggers";
import { type Workflow, WorkflowService } from "#gen/workflows";
import { usePagedRpc, useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { FilterInput } from "../../ui/filter-input.js";
import { ButtonLink } from "../../ui/links.js";
import { Page, Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Loaded } from "../../ui/states.js";
import { VirtualList } from "../../ui/virtual-list.js";
import { NEW_WORKFLOW } from "./places.js";
import { RunList } from "./runs/run-list.js";

const route = getRouteApi("/workflows/");
const { listTriggers } = TriggerService.method;

const NEW = (
  <ButtonLink
    to="/workflows/$name"
    params={{ name: NEW_WORKFLOW }}
    search={{ panel: "settings" }}
    leftSection={<Plus size={15} aria-hidden />}
  >
    New workflow
  </ButtonLink>
);

export function WorkflowsPage(): ReactNode {
  const { view, state } = route.useSearch();
  const navigate = route.useNavigate();
  return (
    <Page
      fill
      title="Workflows"
      description="Tool calls that feed each other. They run by hand, on a trigger, or as a tool."
      actions={
        <>
          <SegmentedControl
            aria-label="View"
            mr="xs"
            data={["Saved", "Runs"]}
            value={view ? "Runs" : "Saved"}
            onChange={(value) => navigate({ search: { view: value === "Runs" ? "runs" : undefined } })}
          />
          {NEW}
        </>
      }
    >
      {view ? (
        <RunList state={state} onFilter={(next) => navigate({ search: { view, state: next } })} />
      ) : (
        <SavedWorkflows />
      )}
    </Page>
  );
}

function SavedWorkflows(): ReactNode {
  const { q = "" } = route.useSearch();
  const navigate = route.useNavigate();
  const query = usePagedRpc(WorkflowService.method.listWorkflows, {}, "workflows");
  const { data, error, hasNextPage, isFetching, fetchNextPage } = query;
  const count = data?.length;
  useEffect(() => {
    if (count && hasNextPage && !isFetching && !error) void fetchNextPage();
  }, [count, hasNextPage, isFetching, error, fetchNextPage]);

  const triggers = useRpc(listTriggers, {}, { enabled: useCan()(listTriggers) }).data?.triggers;
  const marks = useMemo(() => {
    const byName = new Map<string, Set<string>>();
    for (const { workflow, kind, paused } of triggers ?? [])
      byName.set(workflow, (byName.get(workflow) ?? new Set<string>()).add(paused ? "paused" : kind));
    return byName;
  }, [triggers]);
  const found = (data ?? []).filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(q.trim().toLowerCase()),
  );

  const filter = (
    <FilterInput
      asYouType
      size="xs"
      w={240}
      aria-label="Filter workflows"
      placeholder="Filter"
      leftSection={<Search size={14} aria-hidden />}
      value={q}
      onChange={(value) => navigate({ search: { q: value }, replace: true })}
    />
  );
  return (
    <Panel title="Saved workflows" actions={count !== 0 && filter} flush fill>
      <Loaded query={query}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="No workflows yet" icon={WorkflowIcon} action={NEW}>
              Put tools on a canvas, feed one's output to the next, and run them as one.
            </Empty>
          ) : found.length === 0 ? (
            <Empty title="No workflow matches" icon={Search} />
          ) : (
            <VirtualList label="Workflows" items={found} itemKey={({ name }) => name} rowHeightPx={60}>
              {(workflow) => <Row workflow={workflow} marks={[...(marks.get(workflow.name) ?? [])]} />}
            </VirtualList>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Row({
  workflow,
  marks,
}: {
  readonly workflow: Workflow;
  readonly marks: readonly string[];
}): ReactNode {
  const { name, description, stepIds } = workflow;
  return (
    <Link to="/workflows/$name" params={{ name }} className="list-row">
      <div style={{ flex: 1, minWidth: 0 }}>
        <Text fw={600} truncate>
          {name}
        </Text>
        <Text c="dimmed" truncate>
          {description || stepIds.join(", ")}
        </Text>
      </div>
      {marks.map((mark) => (
        <StateBadge key={mark} tone={mark === "paused" ? "warning" : "neutral"}>
          {mark}
        </StateBadge>
      ))}
      <Text c="dimmed" w={72} ta="right" flex="none">
        {stepIds.length === 1 ? "1 step" : `${stepIds.length} steps`}
      </Text>
    </Link>
  );
}
