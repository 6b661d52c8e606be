import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { CallRecord } from "#gen/calls";
import { formatDuration } from "../../text/format.js";
import { TextLink } from "../../ui/links.js";
import { Facts } from "../../ui/page.js";
import { Time } from "../../ui/time.js";
import { SourceLink } from "../access/source-link.js";
import { hasDuration } from "./outcomes.js";

export function CallFacts({ call }: { readonly call: CallRecord }): ReactNode {
  return (
    <Facts
      facts={{
        Caller: <SourceLink source={call.caller} />,
        "Led to by": call.chain.join(", "),
        Started: <Time value={call.startedAt ?? call.endedAt} absolute />,
        Took: hasDuration(call) && formatDuration(call.durationMs),
        Stack: call.stackId,
        Rule: call.rule > 0 && `Number ${call.rule}, as config.yaml was then`,
        "Decided by": call.decidedBy,
        "Memories written": call.memoryIds.length > 0 && (
          <Group gap="0 12px">
            {call.memoryIds.map((id) => (
              <TextLink
                key={id}
                className="mono"
                to="/memory/$id"
                params={{ id }}
                search={{ stack: call.stackId }}
              >
                {id}
              </TextLink>
            ))}
          </Group>
        ),
        Id: mono(call.id),
        Token: mono(call.tokenId),
        Approval: mono(call.approvalId),
        Operation: mono(call.operationId),
        Trace: mono(call.traceId),
      }}
    />
  );
}

function mono(id: string): ReactNode {
  return id && <span className="mono">{id}</span>;
}
