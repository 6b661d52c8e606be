import { Button, Group, Stack, Text, Textarea } from "@mantine/core";
import { Check, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ApprovalService } from "#gen/approvals";
import { useRpcMutation } from "../../api/queries.js";
import { Panel } from "../../ui/page.js";
import { Failed } from "../../ui/states.js";

export function Decide({ id }: { readonly id: string }): ReactNode {
  const [reason, setReason] = useState("");
  const approve = useRpcMutation(ApprovalService.method.approveCall);
  const deny = useRpcMutation(ApprovalService.method.denyCall);
  const isApproving = approve.isPending || approve.isSuccess;
  const isDenying = deny.isPending || deny.isSuccess;
  const { error } = approve.submittedAt > deny.submittedAt ? approve : deny;
  return (
    <Panel>
      <Stack gap="sm">
        <Textarea
          label="Reason, if you deny it"
          description="Optional. The caller is told it."
          autosize
          maxRows={6}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
        {error && <Failed error={error} />}
        <Group grow gap="sm">
          <Button
            size="md"
            variant="default"
            c="var(--mantine-color-error)"
            leftSection={<X size={17} aria-hidden />}
            loading={isDenying}
            disabled={isApproving}
            onClick={() => deny.mutate({ id, reason })}
          >
            Deny
          </Button>
          <Button
            size="md"
            leftSection={<Check size={17} aria-hidden />}
            loading={isApproving}
            disabled={isDenying}
            onClick={() => approve.mutate({ id })}
          >
            Approve
          </Button>
        </Group>
        <Text size="xs" c="dimmed">
          If you approve, it runs once, with the input above.
        </Text>
      </Stack>
    </Panel>
  );
}
