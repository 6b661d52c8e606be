import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { type Memory, MemoryService } from "#gen/memory";
import { useRpcMutation } from "../../../api/queries.js";
import { useIdentity } from "../../../api/session.js";
import { excerpt } from "../../../text/excerpt.js";
import { TextLink } from "../../../ui/links.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Panel } from "../../../ui/page.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { mainText } from "../record.js";
import { useStack } from "../stack.js";
import { useMemory } from "../use-memory.js";

interface CorrectionsProps {
  readonly memory: Memory;
  readonly maySettle: boolean;
}

export function Corrections({
  memory: { id, disputedBy, supersededBy },
  maySettle,
}: CorrectionsProps): ReactNode {
  const [stackId, { principal }] = [useStack(), useIdentity()];
  const settle = useRpcMutation(MemoryService.method.settleDispute);
  const all = [...disputedBy, ...supersededBy];
  if (all.length === 0) return null;
  const button = (correctionId: string, decision: "accept" | "reject", label: string): ReactNode => (
    <Button
      size="xs"
      variant={decision === "accept" ? "filled" : "default"}
      disabled={settle.isPending}
      onClick={() =>
        settle.mutateAsync({ id, correctionId, decision, stackId }).then(
          () => notifyDone(`The correction is ${decision}ed`),
          (error) => notifyFailure("Nothing was settled", error),
        )
      }
    >
      {label}
    </Button>
  );
  return (
    <Panel title="Corrections" flush>
      {all.map((each) => {
        const isOpen = disputedBy.includes(each);
        return (
          <Group key={each} className="list-row" mb={-1}>
            <Summary id={each} />
            <StateBadge tone={isOpen ? "busy" : "good"}>
              {isOpen ? "Waits for a decision" : "In effect"}
            </StateBadge>
            {maySettle && isOpen && button(each, "accept", "Accept")}
            {maySettle && (isOpen || principal === "operator") && button(each, "reject", "Reject")}
          </Group>
        );
      })}
    </Panel>
  );
}

function Summary({ id }: { readonly id: string }): ReactNode {
  const [stack, query] = [useStack(), useMemory(id)];
  return (
    <div style={{ flex: "1 1 240px", minWidth: 0 }}>
      <Loaded query={query}>
        {({ memory }) => (
          <>
            <TextLink to="/memory/$id" params={{ id }} search={{ stack }} className="prose">
              {excerpt(mainText(memory?.record)) || id}
            </TextLink>
            <Text size="xs" c="dimmed">
              <Time value={memory?.createdAt} /> · {memory?.source}
            </Text>
          </>
        )}
      </Loaded>
    </div>
  );
}
