import { Alert, Group, Progress, Stack, Text } from "@mantine/core";
import { useInterval } from "@mantine/hooks";
import { Hourglass } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ApprovalService } from "#gen/approvals";
import { Reason } from "#sdk/reasons";
import { hasReason } from "../../api/errors.js";
import { useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { formatCount, formatDuration } from "../../text/format.js";
import { ButtonLink } from "../../ui/links.js";
import type { Run } from "./runs.js";

const { getApproval } = ApprovalService.method;
/** The daemon's own message of progress for a call that a rule holds. */
const HELD = /^Waiting for approval ([\da-f-]{36})$/;
const POLL_MS = 2000;

/** What is known of a call that has not ended. */
export function Running({ run }: { readonly run: Run }): ReactNode {
  const { done = 0, total, message = "" } = run.progress ?? {};
  const approvalId = HELD.exec(message)?.[1];
  const mayApprove = useCan()(getApproval);
  // No progress tells of the decision, so the approval is watched until it is gone.
  const [settledId, setSettledId] = useState<string>();
  const isHeld = approvalId !== undefined && approvalId !== settledId;
  const { data: approval, error } = useRpc(
    getApproval,
    { id: approvalId },
    { enabled: mayApprove && isHeld, pollMs: POLL_MS },
  );
  if (isHeld && hasReason(error, Reason.ApprovalNotFound)) setSettledId(approvalId);

  if (isHeld)
    return (
      <Alert
        color="yellow"
        styles={{ title: { color: "var(--mantine-color-text)" } }}
        title="Waiting for approval"
        icon={<Hourglass size={18} aria-hidden />}
      >
        A rule holds this call until a person approves it. It goes on waiting if you move to another screen.
        {approval?.tool === run.tool && (
          <div>
            <ButtonLink to="/approvals/$id" params={{ id: approval.id }} size="xs" mt="sm">
              Review it
            </ButtonLink>
          </div>
        )}
      </Alert>
    );
  const share = total && done >= 0 && total > 0 ? Math.min(done / total, 1) : undefined;
  const count = total ? `${formatCount(done)} of ${formatCount(total)}` : done > 0 && formatCount(done);
  return (
    <Stack gap={6}>
      <Progress.Root>
        <Progress.Section
          aria-label="Progress"
          role="progressbar"
          withAria={share !== undefined}
          value={(share ?? 1) * 100}
          animated={share === undefined}
        />
      </Progress.Root>
      <Group justify="space-between" wrap="nowrap" align="flex-start">
        <Text className="prose" lineClamp={4}>
          {(!approvalId && message) || "Running…"}
        </Text>
        <Text c="dimmed" flex="none">
          {count && `${count} · `}
          <Elapsed sinceMs={run.startedAtMs} />
        </Text>
      </Group>
    </Stack>
  );
}

function Elapsed({ sinceMs }: { readonly sinceMs: number }): ReactNode {
  const [nowMs, setNowMs] = useState(Date.now);
  useInterval(() => setNowMs(Date.now()), 1000, { autoInvoke: true });
  const seconds = Math.round((nowMs - sinceMs) / 1000);
  return seconds > 0 ? formatDuration(seconds * 1000) : "0 s";
}
