import { NativeSelect, Text } from "@mantine/core";
import { Link, useParams } from "@tanstack/react-router";
import { History } from "lucide-react";
import type { ReactNode } from "react";
import type { Operation } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { usePagedRpc } from "../../../api/queries.js";
import { Panel } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { VirtualList } from "../../../ui/virtual-list.js";
import { RUN_STATES, type RunState } from "../places.js";
import { durationOf, State } from "./states.js";

interface RunListProps {
  /** Without it, the runs of all workflows. */
  readonly name?: string;
  readonly state: RunState | undefined;
  onFilter(state: RunState | undefined): void;
}

const POLL_MS = 3000;

export function RunList({ name, state, onFilter }: RunListProps): ReactNode {
  const query = usePagedRpc(WorkflowService.method.listWorkflowRuns, { name, state }, "runs", {
    pollMs: POLL_MS,
  });
  const filter = (
    <NativeSelect
      size="xs"
      aria-label="State"
      data={[{ value: "", label: "Any state" }, ...RUN_STATES]}
      value={state ?? ""}
      onChange={({ target }) => onFilter(RUN_STATES.find((each) => each === target.value))}
    />
  );
  return (
    <Panel title="Runs" actions={filter} flush fill>
      <Loaded query={query}>
        {(runs) =>
          runs.length === 0 ? (
            <Empty title={state ? `No ${state} runs` : "No runs yet"} icon={History}>
              Each run appears here, whoever or whatever started it.
            </Empty>
          ) : (
            <VirtualList
              label="Runs"
              items={runs}
              itemKey={({ id }) => id}
              rowHeightPx={42}
              onEndReached={() => query.hasNextPage && void query.fetchNextPage()}
            >
              {(run) => <Row run={run} />}
            </VirtualList>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Row({ run }: { readonly run: Operation }): ReactNode {
  // On a workflow's own page the run opens in place, so that a draft is kept.
  const { name } = useParams({ strict: false });
  const cells = (
    <>
      <span style={{ width: 96, flex: "none" }}>
        <State state={run.state} />
      </span>
      <Text flex={1} truncate>
        <b>{run.name}</b>{" "}
        <Text span c="dimmed">
          by {run.owner}
          {run.failure && ` · ${run.failure.message}`}
        </Text>
      </Text>
      <Text c="dimmed" visibleFrom="sm">
        {durationOf(run)}
      </Text>
      <Text c="dimmed" w={84} ta="right" flex="none">
        <Time value={run.createdAt} />
      </Text>
    </>
  );
  return name ? (
    <Link to="/workflows/$name" params={{ name }} search={{ run: run.id }} className="list-row">
      {cells}
    </Link>
  ) : (
    <Link to="/workflows/runs/$id" params={{ id: run.id }} className="list-row">
      {cells}
    </Link>
  );
}
