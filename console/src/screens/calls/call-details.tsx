import { Alert, Group, Stack, Text, Title } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { RotateCw, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { CallLogService, type CallRecord } from "#gen/calls";
import { Reason } from "#sdk/reasons";
import { call as rpc } from "../../api/client.js";
import { hasReason } from "../../api/errors.js";
import { keyOf } from "../../api/queries.js";
import { readable } from "../../text/excerpt.js";
import { formatCount } from "../../text/format.js";
import { ButtonLink, TextLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Loaded, Loading } from "../../ui/states.js";
import { CallFacts } from "./call-facts.js";
import { namesTool, toneOf } from "./outcomes.js";
import { Payloads } from "./payloads.js";
import { Timeline } from "./timeline.js";
import { climb, type Tree } from "./tree.js";

const { getCall } = CallLogService.method;
const POLL_MS = 2000;

/** Gives null for a call that is not in the history. */
async function loadTree(id: string, signal: AbortSignal): Promise<Tree | null> {
  const below = (rootId: string): Promise<Tree | undefined> =>
    rpc(getCall, { id: rootId }, { signal }).catch((error: unknown) => {
      if (hasReason(error, Reason.CallNotFound)) return undefined;
      throw error;
    });
  const own = await below(id);
  return own ? climb(own, below) : null;
}

function mayGrow(tree: Tree | null | undefined): boolean {
  if (!tree) return tree === null;
  const lacksRoot = Boolean(tree.calls[0]?.parentId) && !tree.cutShort;
  return lacksRoot || tree.calls.some(({ outcome }) => outcome === "unfinished");
}

export function CallDetails({ id }: { readonly id: string }): ReactNode {
  const query = useQuery({
    queryKey: [...keyOf(getCall), "tree", id],
    queryFn: ({ signal }) => loadTree(id, signal),
    // The next call is most often in the same tree.
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => mayGrow(state.data) && POLL_MS,
    gcTime: 0,
  });
  return (
    <Stack gap="md">
      <Loaded query={query}>
        {(tree) => {
          const call = tree?.calls.find((each) => each.id === id);
          if (tree && call) return <CallInTree call={call} tree={tree} />;
          if (query.isPlaceholderData) return <Loading />;
          return (
            <Empty title="The history has no such call" icon={SearchX}>
              It may still be running, or have left the history for its age.
            </Empty>
          );
        }}
      </Loaded>
    </Stack>
  );
}

function CallInTree({ call, tree }: { readonly call: CallRecord; readonly tree: Tree }): ReactNode {
  const above = tree.calls[0]?.parentId;
  const hasTool = namesTool(call);
  return (
    <>
      <Group justify="space-between">
        <Group gap="sm" miw={0}>
          <Title order={3} size="h1" ff="monospace" className="prose">
            {readable(call.tool)}
          </Title>
          <StateBadge tone={toneOf(call.outcome)}>{call.outcome}</StateBadge>
        </Group>
        {hasTool && (
          <ButtonLink
            to="/tools/$id"
            params={{ id: call.tool }}
            search={{ call: call.id }}
            leftSection={<RotateCw size={15} aria-hidden />}
          >
            Run again
          </ButtonLink>
        )}
      </Group>
      {call.reason && (
        <Alert color={toneOf(call.outcome) === "bad" ? "red" : "yellow"} title={call.reason}>
          {call.error && <div className="prose">{readable(call.error)}</div>}
        </Alert>
      )}
      {call.outcome === "unfinished" && (
        <Alert>It is still running, or its broker died before it ended.</Alert>
      )}
      <Panel
        title="Timeline"
        flush
        actions={
          <Text size="xs" c="dimmed">
            {tree.cutShort && `Only the first ${formatCount(tree.calls.length)} calls are shown. `}
            {above && (
              <TextLink to="/calls/$id" params={{ id: above }} search={true}>
                The call that led to these
              </TextLink>
            )}
          </Text>
        }
      >
        <Timeline calls={tree.calls} />
      </Panel>
      <Panel title="Details">
        <CallFacts call={call} />
      </Panel>
      {hasTool && <Payloads key={call.id} call={call} />}
    </>
  );
}
