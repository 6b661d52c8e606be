import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { CallLogService, type CallRecord } from "#gen/calls";
import type { Operation } from "#gen/operations";
import { useStream } from "../../../api/streams.js";
import { formatDuration } from "../../../text/format.js";
import { TextLink } from "../../../ui/links.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { Failed } from "../../../ui/states.js";

/** The history cannot be asked for one operation's calls, so they are looked for among so many of the tool's. */
const SEARCHED_CALLS = 2000;
const MARGIN_MS = 1000;

/** How each attempt of a call ended. An operation keeps only its last failure, so these are from the history. */
export function Attempts({ operation }: { readonly operation: Operation }): ReactNode {
  const { id, name, createdAt, endedAt } = operation;
  const [records, setRecords] = useState<ReadonlyMap<string, CallRecord>>(new Map());
  const { error, status } = useStream(
    CallLogService.method.readCallLog,
    {
      tool: name,
      last: SEARCHED_CALLS,
      since: createdAt,
      until: endedAt && timestampFromMs(timestampMs(endedAt) + MARGIN_MS),
      follow: !endedAt,
    },
    {
      isComplete: () => endedAt !== undefined,
      onMessage({ calls }) {
        const own = calls
          .filter(({ operationId }) => operationId === id)
          .map((each) => [each.id, each] as const);
        if (own.length > 0) setRecords((old) => new Map([...old, ...own]));
      },
    },
  );
  if (status === "failed") return <Failed error={error} />;
  return (
    <Stack component="ol" aria-label="Attempts" gap={4} m={0} p={0}>
      {[...records.values()].map((record) => (
        <Group component="li" key={record.id} gap="xs" wrap="nowrap" align="baseline">
          <StateBadge tone={record.outcome === "ok" ? "good" : "bad"}>{record.outcome}</StateBadge>
          <Text flex={1} className="prose">
            {record.error}
          </Text>
          <TextLink to="/calls/$id" params={{ id: record.id }}>
            {formatDuration(record.durationMs)}
          </TextLink>
        </Group>
      ))}
    </Stack>
  );
}
