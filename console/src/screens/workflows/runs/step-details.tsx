import { Alert, Button, NativeSelect, Progress, Text } from "@mantine/core";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { ApprovalService } from "#gen/approvals";
import { CallLogService } from "#gen/calls";
import type { Operation } from "#gen/operations";
import { type ListWorkflowCallsResponse, WorkflowService, type WorkflowStep } from "#gen/workflows";
import { call } from "../../../api/client.js";
import { keyOf, useRpc } from "../../../api/queries.js";
import { useCan } from "../../../api/session.js";
import { formatCount } from "../../../text/format.js";
import { JsonView } from "../../../ui/code-view.js";
import { TextLink } from "../../../ui/links.js";
import { Facts } from "../../../ui/page.js";
import { Loaded } from "../../../ui/states.js";
import { Attempts } from "./attempts.js";
import { durationOf, FailureNote, isUnderWay, State } from "./states.js";

interface StepDetailsProps {
  readonly runId: string;
  readonly step: WorkflowStep;
  readonly isLive: boolean;
}

const { listWorkflowCalls } = WorkflowService.method;
const { listApprovals } = ApprovalService.method;
const POLL_MS = 1000;
/** The daemon lists the calls of all steps together. So many pages are searched for a step's without being asked. */
const MAX_PAGES_UNASKED = 5;
const WHY_NO_CALL: Readonly<Record<string, string>> = {
  waiting: "It waits for the steps before it.",
  skipped: "Its condition was false, so the tool was not called.",
  blocked: "A step that it depends on failed, so the tool was not called.",
};

export function StepDetails(props: StepDetailsProps): ReactNode {
  const { step } = props;
  const why = WHY_NO_CALL[step.state];
  return (
    <>
      <Facts
        facts={{
          State: <State state={step.state} />,
          Tool: <span className="mono">{step.tool}</span>,
          Took: durationOf(step),
          Items:
            step.items !== undefined && `${formatCount(step.itemsEnded)} of ${formatCount(step.items)} ended`,
        }}
      />
      <FailureNote failure={step.failure} />
      {why ? <Text c="dimmed">{why}</Text> : <Calls {...props} />}
    </>
  );
}

function Calls({ runId, step, isLive }: StepDetailsProps): ReactNode {
  const query = useInfiniteQuery({
    // The end of the run makes another query, so the last answer is never one from before it.
    queryKey: [...keyOf(listWorkflowCalls), runId, isLive],
    queryFn: ({ signal, pageParam }) => call(listWorkflowCalls, { runId, pageToken: pageParam }, { signal }),
    initialPageParam: "",
    getNextPageParam: (page: ListWorkflowCallsResponse) => page.nextPageToken || undefined,
    refetchInterval: isLive && POLL_MS,
    placeholderData: keepPreviousData,
  });
  const { data, error, hasNextPage, isFetching, fetchNextPage } = query;
  const pages = data?.pages ?? [];
  const calls = pages
    .flatMap((page) => page.calls)
    .filter(({ key }) => key === step.id || key?.startsWith(`${step.id}[`))
    .sort((a, b) => itemOf(a) - itemOf(b));
  const lacksCalls = hasNextPage && calls.length < (step.items ?? 1);
  const searchesOn = lacksCalls && calls.length === 0 && pages.length < MAX_PAGES_UNASKED && !error;
  const pageCount = pages.length;
  useEffect(() => {
    if (searchesOn && pageCount > 0 && !isFetching) void fetchNextPage();
  }, [searchesOn, pageCount, isFetching, fetchNextPage]);

  const [chosenId, setChosenId] = useState<string>();
  const chosen =
    calls.find(({ id }) => id === chosenId) ?? calls.find(({ state }) => state === "failed") ?? calls[0];
  return (
    <Loaded query={query}>
      {() => (
        <>
          {step.items !== undefined && chosen && (
            <NativeSelect
              label="Item"
              data={calls.map((each) => ({ value: each.id, label: `${each.key}: ${each.state}` }))}
              value={chosen.id}
              onChange={({ target }) => setChosenId(target.value)}
            />
          )}
          {lacksCalls && (
            <Button
              variant="default"
              size="xs"
              loading={query.isFetchingNextPage}
              onClick={() => fetchNextPage()}
            >
              Load earlier calls
            </Button>
          )}
          {chosen && <Call key={chosen.id} operation={chosen} step={step} />}
          {!chosen && !lacksCalls && <Text c="dimmed">No call of its tool is on record.</Text>}
        </>
      )}
    </Loaded>
  );
}

function itemOf({ key = "" }: Operation): number {
  return Number(/\[(\d+)\]$/.exec(key)?.[1] ?? 0);
}

function Call({
  operation,
  step,
}: {
  readonly operation: Operation;
  readonly step: WorkflowStep;
}): ReactNode {
  const can = useCan();
  const { state, attempts, failure, progress } = operation;
  const isRetried = attempts > 1 || (failure !== undefined && isUnderWay(state));
  return (
    <>
      {state === "queued" && <WhyQueued operation={operation} />}
      {state === "running" && progress && (
        <div>
          <Text c="dimmed" className="prose">
            {progress.message}
          </Text>
          {progress.total ? (
            <Progress aria-label="Progress" value={(100 * progress.done) / progress.total} />
          ) : null}
        </div>
      )}
      {isRetried && (
        <div>
          <Text fw={600} mb={4}>
            {attempts === 1 ? "1 attempt" : `${attempts} attempts`}
            {state === "queued" && ", and it waits for the next"}
          </Text>
          {can(CallLogService.method.readCallLog) && <Attempts operation={operation} />}
        </div>
      )}
      {state !== "succeeded" && !(failure && step.failure?.message.includes(failure.message)) && (
        <FailureNote failure={failure} title={isUnderWay(state) ? "The last attempt failed" : undefined} />
      )}
      <Payload label="Input" json={operation.inputJson} />
      <Payload label="Output" json={operation.outputJson} />
    </>
  );
}

/** A call that waits for approval is queued like any other. Only the approvals tell them apart. */
function WhyQueued({ operation }: { readonly operation: Operation }): ReactNode {
  const { data } = useRpc(listApprovals, {}, { enabled: useCan()(listApprovals), pollMs: POLL_MS });
  const approval = data?.approvals.find(({ operationId }) => operationId === operation.id);
  if (!approval)
    return !operation.failure && <Text c="dimmed">Its call waits for its turn, or for approval.</Text>;
  return (
    <Alert color="yellow" p="xs" flex="none">
      Its call waits for approval.{" "}
      <TextLink to="/approvals/$id" params={{ id: approval.id }}>
        Open the request
      </TextLink>
    </Alert>
  );
}

export function Payload({ label, json }: { readonly label: string; readonly json: string }): ReactNode {
  return (
    json && (
      <div>
        <Text fw={600} mb={4}>
          {label}
        </Text>
        <JsonView label={label} json={json} maxHeight={300} />
      </div>
    )
  );
}
