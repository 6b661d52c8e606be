import { Alert, Button, Group, SegmentedControl, Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { EyeOff, SearchX, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { type Memory, MemoryService } from "#gen/memory";
import { useRpc, useRpcMutation } from "../../../api/queries.js";
import { useCan, useIdentity } from "../../../api/session.js";
import { excerpt } from "../../../text/excerpt.js";
import { BackLink } from "../../../ui/back-link.js";
import { confirm } from "../../../ui/confirm.js";
import { ButtonLink } from "../../../ui/links.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Page } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { Marks } from "../marks.js";
import { GOAL_STATUSES, kindOf, mainText } from "../record.js";
import { useStack } from "../stack.js";
import { useMemory } from "../use-memory.js";
import { Content } from "./content.js";
import { Corrections } from "./corrections.js";
import { Lineage } from "./lineage.js";

const { getLineage, writeMemories, forgetMemories, confirmMemories, setGoalStatus } = MemoryService.method;
const route = getRouteApi("/memory/$id");

export function MemoryPage(): ReactNode {
  const { id } = route.useParams();
  const [stack, can, { principal }, query] = [useStack(), useCan(), useIdentity(), useMemory(id)];
  const lineage = useRpc(getLineage, { id, stackId: stack }, { enabled: can(getLineage) });
  const memory = query.data?.memory;
  const isHidden = lineage.data?.nodes[0]?.memory?.hidden;
  const writers = memory ? ["operator", memory.source, ...memory.contributors] : [];
  const mayChange = can(writeMemories) && writers.includes(principal);
  const kind = memory ? kindOf(memory.record) : "memory";
  return (
    <Page
      title={kind.charAt(0).toUpperCase() + kind.slice(1)}
      back={
        <BackLink to="/memory" search={{ stack }}>
          Memory
        </BackLink>
      }
      badge={memory && <Marks memory={memory} isHidden={isHidden} />}
      actions={
        memory &&
        can(writeMemories) && (
          <>
            {mayChange && !isHidden && <GoalStatus memory={memory} />}
            <ButtonLink variant="default" to="/memory/$id/correct" params={{ id }} search={{ stack }}>
              {kind === "relationship" ? "Update" : "Correct"}
            </ButtonLink>
            {mayChange && <Forget memory={memory} />}
          </>
        )
      }
    >
      <Loaded query={query}>
        {({ memory }) =>
          memory ? (
            <Stack key={id}>
              {isHidden ? (
                <Alert color="red" icon={<EyeOff size={18} aria-hidden />}>
                  No agent can read this. Its source, or one that it is derived from, is distrusted. It
                  returns with the trust.
                </Alert>
              ) : (
                memory.suspect && <Suspicion id={id} />
              )}
              <Content memory={memory} />
              <Corrections memory={memory} maySettle={mayChange && !isHidden} />
              {can(getLineage) && <Loaded query={lineage}>{(data) => <Lineage lineage={data} />}</Loaded>}
            </Stack>
          ) : (
            <Empty icon={SearchX} title="There is no such memory">
              It may have been forgotten, or be in another stack.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Suspicion({ id }: { readonly id: string }): ReactNode {
  const [stackId, can, vouch] = [useStack(), useCan(), useRpcMutation(confirmMemories)];
  const onClick = (): unknown =>
    vouch.mutateAsync({ ids: [id], stackId }).then(
      ({ count }) => notifyDone(count > 0 ? "The memory is confirmed" : "There was nothing left to confirm"),
      (error) => notifyFailure("The memory was not confirmed", error),
    );
  return (
    <Alert color="yellow" icon={<TriangleAlert size={18} aria-hidden />}>
      <Group justify="space-between" align="flex-start">
        <Text flex="1 1 300px">
          Its writer drew on a source that is now distrusted. It ranks lower in search, and stays out of
          working memory until the operator confirms it or the trust returns.
        </Text>
        {can(confirmMemories) && (
          <Button variant="default" size="xs" loading={vouch.isPending} onClick={onClick}>
            Confirm that it is right
          </Button>
        )}
      </Group>
    </Alert>
  );
}

function GoalStatus({ memory: { id, record } }: { readonly memory: Memory }): ReactNode {
  const [stackId, change] = [useStack(), useRpcMutation(setGoalStatus)];
  if (record?.kind.case !== "goal") return null;
  return (
    <SegmentedControl
      aria-label="Status"
      data={GOAL_STATUSES}
      value={record.kind.value.status}
      onChange={(status) =>
        change
          .mutateAsync({ id, status, stackId })
          .catch((error) => notifyFailure("The status was not changed", error))
      }
    />
  );
}

function Forget({ memory: { id, record } }: { readonly memory: Memory }): ReactNode {
  const [stack, navigate, forget] = [useStack(), route.useNavigate(), useRpcMutation(forgetMemories)];
  const ask = async (): Promise<void> => {
    const body = `“${excerpt(mainText(record), 160)}”\n\nIt is deleted, which cannot be undone.`;
    if (!(await confirm({ title: "Forget this memory?", body, action: "Forget" }))) return;
    try {
      await forget.mutateAsync({ ids: [id], stackId: stack });
      notifyDone("The memory is forgotten");
      await navigate({ to: "/memory", search: { stack }, replace: true });
    } catch (error) {
      notifyFailure("The memory was not forgotten", error);
    }
  };
  return (
    <Button variant="light" color="red" loading={forget.isPending} onClick={ask}>
      Forget
    </Button>
  );
}
