import { Badge, Button, Group, Text } from "@mantine/core";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Brain, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { type Memory, MemoryService } from "#gen/memory";
import { usePagedRpc, useRpc, useRpcMutation } from "../../../api/queries.js";
import { useCan, useIdentity } from "../../../api/session.js";
import { endOfDay, startOfDay } from "../../../text/days.js";
import { excerpt } from "../../../text/excerpt.js";
import { formatCount } from "../../../text/format.js";
import { confirm } from "../../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Panel } from "../../../ui/page.js";
import { PagedList } from "../../../ui/paged.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { VirtualList } from "../../../ui/virtual-list.js";
import { MemoryFrame } from "../frame.js";
import { Marks } from "../marks.js";
import { kindOf, mainText } from "../record.js";
import { useStack } from "../stack.js";
import { Filters } from "./filters.js";

const { getMemory, listMemories, searchMemories, forgetMemories } = MemoryService.method;
const route = getRouteApi("/memory/");
const ROW_HEIGHT_PX = 61;
const MAX_MATCHES = 100;

export function MemoriesPage(): ReactNode {
  return (
    <MemoryFrame section="Memories">
      <Filters />
      <Memories />
    </MemoryFrame>
  );
}

function Memories(): ReactNode {
  const { stack: _, ...search } = route.useSearch();
  const { q, kind, show, source, tag, context, thread, from, to } = search;
  const [stackId, can, { principal }] = [useStack(), useCan(), useIdentity()];
  const shared = {
    stackId,
    context,
    thread,
    recordTypes: kind && [kind],
    occurredSince: startOfDay(from),
    occurredBefore: endOfDay(to),
  };
  const marks = {
    suspect: show === "suspect",
    disputed: show === "disputed",
    includeDistrusted: show === "hidden",
  };
  const listed = usePagedRpc(listMemories, { ...shared, ...marks, source, tag }, "memories", { enabled: !q });
  const found = useRpc(
    searchMemories,
    { ...shared, query: q, limit: MAX_MATCHES },
    { enabled: !!q, keepPrevious: true },
  );
  const empty = Object.values(search).some(Boolean) ? (
    <Empty icon={SearchX} title="No memory matches">
      Try other words, or fewer filters.
    </Empty>
  ) : (
    <Empty icon={Brain} title="No memories yet">
      What agents and plugins remember in this stack appears here.
    </Empty>
  );
  if (q)
    return (
      <Panel flush fill>
        <Loaded query={found}>
          {({ results }) =>
            results.length === 0 ? (
              empty
            ) : (
              <VirtualList
                label="Matches"
                items={results}
                itemKey={({ memory }) => memory?.id ?? ""}
                rowHeightPx={ROW_HEIGHT_PX}
              >
                {({ memory, count }) => memory && <Row memory={memory} copies={count} />}
              </VirtualList>
            )
          }
        </Loaded>
      </Panel>
    );
  const mayBeHidden = principal === "operator" && (show === "hidden" || !!source);
  const mayForget =
    source && can(forgetMemories) && [source, "operator"].includes(principal) && !!listed.data?.length;
  return (
    <Panel
      flush
      fill
      title={mayForget ? `Written by ${source}` : undefined}
      actions={mayForget && <ForgetSource source={source} />}
    >
      <PagedList
        label="Memories"
        query={listed}
        itemKey={({ id }) => id}
        rowHeightPx={ROW_HEIGHT_PX}
        empty={empty}
      >
        {(memory) => <Row memory={memory} mayBeHidden={mayBeHidden} />}
      </PagedList>
    </Panel>
  );
}

interface RowProps {
  readonly memory: Memory;
  readonly copies?: number;
  readonly mayBeHidden?: boolean;
}

function Row({ memory, copies = 1, mayBeHidden = false }: RowProps): ReactNode {
  const { id, record, source, createdAt } = memory;
  const stack = useStack();
  // A list does not say which of its memories are hidden, so each row in view asks for its own as an agent would.
  const seen = useRpc(getMemory, { id, stackId: stack }, { enabled: mayBeHidden }).data;
  const tags = record?.tags.slice(0, 5).map((tag) => `#${tag}`) ?? [];
  const labels = [source, record?.context, tags.join(" "), copies > 1 && `${formatCount(copies)} identical`];
  return (
    <Link to="/memory/$id" params={{ id }} search={{ stack }} className="list-row">
      <Badge w={92} flex="none" visibleFrom="sm">
        {kindOf(record)}
      </Badge>
      <div style={{ flex: 1, minWidth: 0 }}>
        <Text truncate>{excerpt(mainText(record))}</Text>
        <Text truncate size="xs" c="dimmed" mt={4}>
          <Time value={createdAt} /> · {excerpt(labels.filter(Boolean).join(" · "))}
        </Text>
      </div>
      <Group gap={6} wrap="nowrap">
        <Marks memory={memory} isHidden={mayBeHidden && seen && !seen.memory} />
      </Group>
    </Link>
  );
}

function ForgetSource({ source }: { readonly source: string }): ReactNode {
  const [stackId, forget] = [useStack(), useRpcMutation(forgetMemories)];
  const ask = async (): Promise<void> => {
    const body = `Every memory that it wrote in ${stackId ? `the stack ${stackId}` : "this stack"} is deleted, whatever the other filters show. This cannot be undone.`;
    if (!(await confirm({ title: `Forget all that ${source} wrote?`, body, action: "Forget all" }))) return;
    await forget.mutateAsync({ source, stackId }).then(
      ({ count }) => notifyDone(`Forgot ${formatCount(count)} ${count === 1 ? "memory" : "memories"}`),
      (error) => notifyFailure("Not all was forgotten", error),
    );
  };
  return (
    <Button variant="subtle" color="red" size="xs" loading={forget.isPending} onClick={ask}>
      Forget all that it wrote
    </Button>
  );
}
